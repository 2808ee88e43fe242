package readings

import (
	"fmt"
	"strings"
)

// A setting is a field of [task.Format], as a flag and as a key of a task's [references].
type setting struct{ flag, key string }

var (
	columnSetting   = setting{"column", "columns"}
	unitSetting     = setting{"unit", "units"}
	quantitySetting = setting{"quantity", "quantity"}
	orderSetting    = setting{"date-order", "date_order"}
	decimalSetting  = setting{"decimal", "decimal"}
	zoneSetting     = setting{"timezone", "timezone"}
	sheetSetting    = setting{"sheet", "sheet"}
	positionSetting = setting{"position", "position"}
)

// A wording writes a setting with a value, or with ROLE=VALUE, as a file's owner would give it.
type wording func(s setting, value string) string

func asFlag(s setting, value string) string {
	if strings.ContainsAny(value, " ()*") {
		value = "'" + value + "'"
	}
	return fmt.Sprintf("--%s %s", s.flag, value)
}

func asKey(s setting, value string) string {
	if role, value, paired := strings.Cut(value, "="); paired {
		return fmt.Sprintf("%s = { %q = %q } under the task's [references]", s.key, role, value)
	}
	return fmt.Sprintf("%s = %q under the task's [references]", s.key, value)
}
