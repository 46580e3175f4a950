// The OpenTelemetry Collector's own OTLP receiver, in front of a consumer that prints what it is given.
//
// It listens on the address of its argument, and prints a line of JSON for each request. While a file called
// "refusal" exists, it refuses everything with that file's text.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"os"

	"github.com/prometheus/otlptranslator"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/receiver/otlpreceiver"
	"go.opentelemetry.io/collector/receiver/receivertest"
)

type object = map[string]any

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func tell(line object) error {
	if text, err := os.ReadFile("refusal"); err == nil {
		return consumererror.NewPermanent(errors.New(string(text)))
	}
	return json.NewEncoder(os.Stdout).Encode(line)
}

// What Prometheus would call each metric, by the name that it was sent with.
func prometheusNames(metrics pmetric.Metrics) map[string]string {
	namer := otlptranslator.NewMetricNamer("", otlptranslator.UnderscoreEscapingWithSuffixes)
	names := map[string]string{}
	for _, metric := range metrics.ResourceMetrics().At(0).ScopeMetrics().At(0).Metrics().All() {
		sent := otlptranslator.Metric{Name: metric.Name(), Unit: metric.Unit(), Type: otlptranslator.MetricTypeGauge}
		if metric.Type() == pmetric.MetricTypeSum && metric.Sum().IsMonotonic() {
			sent.Type = otlptranslator.MetricTypeMonotonicCounter
		}
		names[metric.Name()] = must(namer.Build(sent))
	}
	return names
}

func takeMetrics(_ context.Context, metrics pmetric.Metrics) error {
	text := must((&pmetric.JSONMarshaler{}).MarshalMetrics(metrics))
	return tell(object{"metrics": json.RawMessage(text), "prometheus_names": prometheusNames(metrics)})
}

func takeTraces(_ context.Context, traces ptrace.Traces) error {
	return tell(object{"traces": json.RawMessage(must((&ptrace.JSONMarshaler{}).MarshalTraces(traces)))})
}

func main() {
	ctx, factory := context.Background(), otlpreceiver.NewFactory()
	config, settings := factory.CreateDefaultConfig(), receivertest.NewNopSettings(factory.Type())
	check(confmap.NewFromStringMap(object{"protocols": object{"http": object{"endpoint": os.Args[1]}}}).Unmarshal(config))
	// Both signals share one receiver.
	must(factory.CreateTraces(ctx, settings, config, must(consumer.NewTraces(takeTraces))))
	receiver := must(factory.CreateMetrics(ctx, settings, config, must(consumer.NewMetrics(takeMetrics))))
	check(receiver.Start(ctx, componenttest.NewNopHost()))
	check(json.NewEncoder(os.Stdout).Encode(object{"ready": true}))
	select {}
}
