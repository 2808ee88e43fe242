package task

import (
	"testing"
)

const budget = "epsilon = 2\ndelta = 1e-6\n"

func TestBadBudgetsNameTheLine(t *testing.T) {
	for content, want := range map[string]string{
		"method = 'clipped'":                          "task.toml:4: method: clipped is for a task with an epsilon",
		"epsilon = 1":                                 "task.toml:4: epsilon: needs a delta",
		"delta = 1e-6":                                "task.toml:4: delta: needs an epsilon",
		"epsilon = -1\ndelta = 1e-6":                  "task.toml:4: epsilon: must be from 0.01 to 32",
		"epsilon = nan\ndelta = 1e-6":                 "task.toml:4: epsilon: must be from",
		"epsilon = inf\ndelta = 1e-6":                 "task.toml:4: epsilon: must be from",
		"epsilon = 0\ndelta = 1e-6":                   "task.toml:5: delta: needs an epsilon above 0",
		"epsilon = 1\ndelta = 0.5":                    "task.toml:5: delta: must be from 1e-12 to 0.001",
		budget + "exact = true":                       "task.toml:4: epsilon: a task with noise cannot be exact",
		budget + "method = 'crh'":                     "task.toml:4: epsilon: crh has no private form",
		budget + "keys = 'dealt'\nexpected_users = 9": "keys cannot be dealt",
	} {
		_, err := Load(write(t, "task.toml", minimal+content))
		wantError(t, err, want)
	}
}

func TestABudgetTravelsAndHasItsOwnMethod(t *testing.T) {
	loaded, err := Load(write(t, "task.toml", minimal+budget))
	if err != nil {
		t.Fatal(err)
	}
	terms, objects, err := loaded.Encode()
	if err != nil {
		t.Fatal(err)
	}
	got, err := Decode(terms, objects)
	if err != nil || got.Epsilon != 2 || got.Delta != 1e-6 || got.Measured()[0].Method != "clipped" {
		t.Errorf("got %+v, %v", got, err)
	}
}
