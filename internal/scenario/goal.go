package scenario

import (
	"fmt"
	"strconv"
	"strings"
)

// Goal is the rate that a search for the capacity is to plan for. Its zero value is none.
type Goal struct {
	// Rate is in arrivals a second. Times is set instead for a multiple of the capacity.
	Rate, Times float64
}

// ParseGoal reads a rate, such as 120 or 120/s, or a multiple, such as 3x.
func ParseGoal(text string) (Goal, error) {
	number := strings.ToLower(strings.ReplaceAll(text, " ", ""))
	for _, unit := range []string{"req/s", "rps", "/s"} {
		number = strings.TrimSuffix(number, unit)
	}
	number, multiple := strings.CutSuffix(strings.ReplaceAll(number, "×", "x"), "x")
	value, err := strconv.ParseFloat(number, 64)
	switch inRange := value > 0 && value <= maxRate; {
	case err != nil || !inRange:
		return Goal{}, fmt.Errorf("%.40q is no goal: give arrivals a second, such as 120, or a multiple of the capacity, such as 3x", text)
	case multiple:
		return Goal{Times: value}, nil
	}
	return Goal{Rate: value}, nil
}

func readGoal(v value) Goal {
	if !v.set() {
		return Goal{}
	}
	goal, err := ParseGoal(v.word())
	v.check(err)
	return goal
}
