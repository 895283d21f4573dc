package subject

// Unwatched is a node that the tool was not told of. It cannot then know the
// limit, and is right if it suspects the node and claims nothing about it.
type Unwatched struct {
	// Flag is the one that would watch it.
	Flag string `json:"flag"`
	// Hides is what cannot be known without it.
	Hides []Claim `json:"hides,omitempty"`
	// Futile is the tempting advice, which cannot help.
	Futile Advice `json:"futile,omitempty"`
}

// Claim is something that a result may list as ruled out.
type Claim string

// The claims.
const (
	NoReconnects  Claim = "reconnects"
	NoDatabaseCPU Claim = "database CPU"
)

// Advice is a kind of fix.
type Advice string

// ServiceCapacity is a larger pool in the service, or more workers or replicas.
const ServiceCapacity Advice = "a larger service"
