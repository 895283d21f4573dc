package anonymize

// Parameter edits the JSON value of a parameter that is not yet written into a
// request. Its place is "path", "query", "header" or "cookie".
func (a *Anonymizer) Parameter(place, name string, value []byte) []byte {
	return a.json(value, field{path: "(" + place + ")"}.child(name))
}
