package service

// TracesConfig says where OpenTelemetry traces go.
type TracesConfig struct {
	// Endpoint is the http or https URL of a collector that takes OTLP over gRPC. Empty means no traces.
	Endpoint string
	// Ratio is the share, from 0 to 1, that is traced of the calls whose callers have not decided.
	Ratio float64
}
