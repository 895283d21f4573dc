package result

// Predictor is the model behind a result, for what its fixes do not cover.
type Predictor interface {
	// Predict returns nil when the model has nothing to say.
	Predict(Variation) *Forecast
}

// Variation is a change to the system that was diagnosed. Its zero value is none.
type Variation struct {
	// Replicas and Pool are factors on their number and on each one's size.
	Replicas, Pool float64
	// Pooler puts one before the database. Tuned changes the server's or a table's
	// settings, and NoFlush lets commits return before they are on disk.
	Pooler, Tuned, NoFlush bool
	// Spread sends data that spreads over many keys, and Fixed makes the first fix.
	Spread, Fixed bool
	// Users or Rate is another top load.
	Users int
	Rate  float64
}

// Forecast is a predicted throughput, with its range.
type Forecast struct {
	Throughput, Low, High float64
	// Unmoved is set when the variation changes nothing that matters.
	Unmoved bool
	// Next labels the rung that then binds; it is empty when the load does.
	Next string
}
