package gauge

import (
	"errors"
	"fmt"

	"github.com/chokepoint/chokepoint/internal/scrape"
)

// fromPrometheus sums the series that a selector matches.
func fromPrometheus(body []byte, path string) (float64, error) {
	selector, err := scrape.ParseSelector(path)
	switch {
	case errors.Is(err, scrape.ErrNoSelector), err == nil && selector.Metric == "":
		return 0, fmt.Errorf(`%w: the reply is not JSON, so its path must be a metric such as queue_depth{queue="orders"}`, ErrBadSource)
	case err != nil:
		return 0, fmt.Errorf("%w: %w", ErrBadSource, err)
	}
	metrics, err := scrape.Parse(body, func(name string) bool { return name == selector.Metric })
	if err != nil {
		return 0, err
	}
	var sum float64
	var matched int
	series := metrics[selector.Metric]
	for _, sample := range series {
		if selector.Matches(sample.Labels) {
			sum += sample.Value
			matched++
		}
	}
	switch {
	case len(series) == 0:
		return 0, fmt.Errorf("the reply has no metric %s", selector.Metric)
	case matched == 0:
		return 0, fmt.Errorf("none of the %d series of %s has the labels of %s", len(series), selector.Metric, path)
	}
	return sum, nil
}
