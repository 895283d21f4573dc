package tours

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// tour is the body of a request. It costs an INSERT for itself, two for each
// stop, and one for each order and position.
type tour struct {
	Name    string `json:"name"`
	Vehicle string `json:"vehicle"`
	// TenantInfo is the tenant's configuration, which clients repeat in every tour.
	TenantInfo string `json:"tenant_info"`
	Stops      []stop `json:"stops"`
}

type stop struct {
	Kind    string  `json:"kind"`
	Address address `json:"address"`
	Orders  []order `json:"orders"`
}

type address struct {
	Street   string `json:"street"`
	Postcode string `json:"postcode"`
	City     string `json:"city"`
}

type order struct {
	Number    string     `json:"number"`
	Positions []position `json:"positions"`
}

type position struct {
	Article  string  `json:"article"`
	Quantity int32   `json:"quantity"`
	WeightKG float64 `json:"weight_kg"`
}

// maxRows bounds how long one request can hold a connection.
const maxRows = 5000

func parseTour(body []byte) (*tour, error) {
	var t tour
	if err := json.Unmarshal(body, &t); err != nil {
		return nil, fmt.Errorf("the body is not a tour in JSON: %w", err)
	}
	if t.Name == "" || len(t.Stops) == 0 {
		return nil, errors.New("a tour needs a name and at least one stop")
	}
	if hasNUL(t.Name, t.Vehicle, t.TenantInfo) {
		return nil, errNUL
	}
	for i, s := range t.Stops {
		if err := s.validate(); err != nil {
			return nil, fmt.Errorf("stop %d: %w", i+1, err)
		}
	}
	if rows := t.rows(); rows > maxRows {
		return nil, fmt.Errorf("the tour makes %d rows, and the most is %d; split it", rows, maxRows)
	}
	return &t, nil
}

func (s stop) validate() error {
	if hasNUL(s.Kind, s.Address.Street, s.Address.Postcode, s.Address.City) {
		return errNUL
	}
	for _, o := range s.Orders {
		if o.Number == "" {
			return errors.New("an order needs a number")
		}
		if hasNUL(o.Number) {
			return errNUL
		}
		for _, p := range o.Positions {
			if hasNUL(p.Article) {
				return errNUL
			}
			if p.Quantity < 1 || p.WeightKG < 0 {
				return fmt.Errorf("order %q: a position needs a quantity of 1 or more, and no negative weight", o.Number)
			}
		}
	}
	return nil
}

func (t *tour) rows() int {
	rows := 1
	for _, s := range t.Stops {
		rows += 2 + len(s.Orders)
		for _, o := range s.Orders {
			rows += len(o.Positions)
		}
	}
	return rows
}

var errNUL = errors.New("text must not contain NUL, which PostgreSQL cannot store")

func hasNUL(texts ...string) bool {
	for _, text := range texts {
		if strings.ContainsRune(text, 0) {
			return true
		}
	}
	return false
}
