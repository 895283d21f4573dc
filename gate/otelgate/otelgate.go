// Package otelgate reports the waits and holds of a gate or a guarded pool as
// OpenTelemetry spans and metrics. It uses only the API: exporting is the
// application's business.
package otelgate

import (
	"context"
	"errors"
	"fmt"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/chokepoint/chokepoint/gate"
)

const scope = "github.com/chokepoint/chokepoint/gate/otelgate"

// The SDK's default buckets suit milliseconds, and these histograms are in seconds.
var bucketSeconds = []float64{.0001, .001, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30}

// Config describes an observer.
type Config struct {
	// Name tells gates apart, as the attribute gate.name.
	Name string
	// The providers default to the global ones.
	TracerProvider trace.TracerProvider
	MeterProvider  metric.MeterProvider
}

// Observer turns events into spans and metrics.
type Observer struct {
	name       attribute.KeyValue
	tracer     trace.Tracer
	meter      metric.Meter
	wait, hold metric.Float64Histogram
}

// New returns an observer. Give its Observe method to a gate or a guard.
func New(config Config) (*Observer, error) {
	if config.TracerProvider == nil {
		config.TracerProvider = otel.GetTracerProvider()
	}
	if config.MeterProvider == nil {
		config.MeterProvider = otel.GetMeterProvider()
	}
	o := &Observer{
		name:   attribute.String("gate.name", config.Name),
		tracer: config.TracerProvider.Tracer(scope),
		meter:  config.MeterProvider.Meter(scope),
	}
	histogram := func(name, description string) (metric.Float64Histogram, error) {
		return o.meter.Float64Histogram(name, metric.WithDescription(description), metric.WithUnit("s"),
			metric.WithExplicitBucketBoundaries(bucketSeconds...))
	}
	var waitErr, holdErr error
	o.wait, waitErr = histogram("gate.wait.duration", "Time waited for a permit or a connection, however the wait ended.")
	o.hold, holdErr = histogram("gate.hold.duration", "Time for which a permit or a connection was held.")
	if err := errors.Join(waitErr, holdErr); err != nil {
		return nil, fmt.Errorf("otelgate: make the histograms: %w", err)
	}
	return o, nil
}

// Observe records an event in a histogram and, if ctx is being traced, as a
// child span named after its phase. It starts no trace of its own.
func (o *Observer) Observe(ctx context.Context, event gate.Event) {
	attributes := []attribute.KeyValue{o.name, attribute.String("gate.phase", string(event.Phase))}
	histogram := o.hold
	if event.Phase == gate.GateWait || event.Phase == gate.PoolWait {
		histogram = o.wait
		attributes = append(attributes, outcome(event.Err)...)
	}
	histogram.Record(ctx, event.Duration.Seconds(), metric.WithAttributes(attributes...))

	if !trace.SpanContextFromContext(ctx).IsValid() {
		return
	}
	_, span := o.tracer.Start(ctx, string(event.Phase), trace.WithTimestamp(event.Start), trace.WithAttributes(attributes...))
	if event.Err != nil {
		span.SetStatus(codes.Error, event.Err.Error())
	}
	span.End(trace.WithTimestamp(event.Start.Add(event.Duration)))
}

func outcome(err error) []attribute.KeyValue {
	const key = attribute.Key("gate.outcome")
	refusal, refused := errors.AsType[*gate.Refusal](err)
	switch {
	case err == nil:
		return []attribute.KeyValue{key.String("admitted")}
	case refused:
		return []attribute.KeyValue{key.String("refused"), attribute.String("gate.reason", string(refusal.Reason))}
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return []attribute.KeyValue{key.String("canceled")}
	}
	return []attribute.KeyValue{key.String("failed")}
}

// Watch publishes the gauges gate.limit, gate.in_use and gate.waiting from the
// Stats method of a gate or a guard, until the registration is undone.
func (o *Observer) Watch(stats func() gate.Stats) (metric.Registration, error) {
	limit, limitErr := o.meter.Int64ObservableGauge("gate.limit", metric.WithDescription("Callers that may work at once."))
	inUse, inUseErr := o.meter.Int64ObservableGauge("gate.in_use", metric.WithDescription("Callers that are working."))
	waiting, waitingErr := o.meter.Int64ObservableGauge("gate.waiting", metric.WithDescription("Callers that are waiting."))
	if err := errors.Join(limitErr, inUseErr, waitingErr); err != nil {
		return nil, fmt.Errorf("otelgate: make the gauges: %w", err)
	}
	named := metric.WithAttributes(o.name)
	return o.meter.RegisterCallback(func(_ context.Context, out metric.Observer) error {
		s := stats()
		out.ObserveInt64(limit, int64(s.Limit), named)
		out.ObserveInt64(inUse, int64(s.InUse), named)
		out.ObserveInt64(waiting, int64(s.Waiting), named)
		return nil
	}, limit, inUse, waiting)
}
