package volunteer

import "testing"

func TestHoursDoNotPushOutASummary(t *testing.T) {
	all := []Result{{IsSummary: true}}
	for hour := range 100 {
		all = append(all, Result{Users: hour})
	}
	kept := latestResults(all)
	if len(kept) != 1+keptResults || !kept[0].IsSummary || kept[1].Users != 100-keptResults || kept[keptResults].Users != 99 {
		t.Errorf("it keeps %+v", kept)
	}
}
