package otelgate_test

import (
	"context"
	"fmt"
	"log"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/chokepoint/chokepoint/gate"
	"github.com/chokepoint/chokepoint/gate/otelgate"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestWaitsAndHoldsBecomeSpansAndMetrics(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		spans, reader := tracetest.NewSpanRecorder(), sdkmetric.NewManualReader()
		traces := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))
		o, err := otelgate.New(otelgate.Config{Name: "db", TracerProvider: traces, MeterProvider: sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader))})
		check(t, err)
		g, err := gate.New(gate.Config{Limit: 1, MaxWait: time.Second, Observe: o.Observe})
		check(t, err)
		_, err = o.Watch(g.Stats)
		check(t, err)

		ctx, request := traces.Tracer("test").Start(t.Context(), "request")
		permit, err := g.Acquire(ctx)
		check(t, err)
		for _, ctx := range []context.Context{ctx, t.Context()} { // the second is not traced
			if _, err := g.Acquire(ctx); err == nil {
				t.Fatal("want a refusal")
			}
		}
		permit.Release()

		var got []string
		for _, s := range spans.Ended() {
			got = append(got, fmt.Sprint(s.Name(), " ", s.EndTime().Sub(s.StartTime()), " ", s.Status().Code))
			if !s.Parent().Equal(request.SpanContext()) {
				t.Errorf("%s is not the request's child", s.Name())
			}
		}
		if want := []string{"gate-wait 0s Unset", "gate-wait 1s Error", "gate-hold 2s Unset"}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}

		var collected metricdata.ResourceMetrics
		check(t, reader.Collect(ctx, &collected))
		if got, want := describe(collected.ScopeMetrics[0].Metrics), []string{
			"gate.hold.duration{gate.name=db,gate.phase=gate-hold} 1 in 2 s",
			"gate.in_use 0", "gate.limit 1",
			"gate.wait.duration{gate.name=db,gate.outcome=admitted,gate.phase=gate-wait} 1 in 0 s",
			"gate.wait.duration{gate.name=db,gate.outcome=refused,gate.phase=gate-wait,gate.reason=timed-out} 2 in 2 s",
			"gate.waiting 0",
		}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func describe(metrics []metricdata.Metrics) (lines []string) {
	for _, m := range metrics {
		switch data := m.Data.(type) {
		case metricdata.Histogram[float64]:
			for _, p := range data.DataPoints {
				lines = append(lines, fmt.Sprintf("%s{%s} %d in %g s", m.Name, p.Attributes.Encoded(attribute.DefaultEncoder()), p.Count, p.Sum))
			}
		case metricdata.Gauge[int64]:
			lines = append(lines, fmt.Sprint(m.Name, " ", data.DataPoints[0].Value))
		}
	}
	slices.Sort(lines)
	return lines
}

func Example() {
	spans := tracetest.NewSpanRecorder()
	traces := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))

	observer, err := otelgate.New(otelgate.Config{Name: "orders", TracerProvider: traces})
	if err != nil {
		log.Fatal(err)
	}
	g, err := gate.New(gate.Config{Limit: 10, Observe: observer.Observe})
	if err != nil {
		log.Fatal(err)
	}

	ctx, request := traces.Tracer("shop").Start(context.Background(), "POST /orders")
	if permit, err := g.Acquire(ctx); err == nil {
		permit.Release()
	}
	request.End()
	for _, span := range spans.Ended() {
		fmt.Println(span.Name())
	}
	// Output:
	// gate-wait
	// gate-hold
	// POST /orders
}
