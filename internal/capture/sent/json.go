package sent

import (
	"regexp"
	"strconv"

	"github.com/tidwall/gjson"
)

// maxDepth is how far below the top of JSON a value is looked for.
const maxDepth = 32

// Leaf is a string or a number in JSON.
type Leaf struct {
	// Path has its keys and indexes, and is valid only during the visit.
	Path []string
	// Key is the last key of the path, and Owner the one before that names a thing.
	Key, Owner, Text string

	value gjson.Result
}

var wrapper = regexp.MustCompile(`(?i)^(data|items?|results?|nodes?|edges|content|records|rows|list|attributes|value|payload|response|body|variables|input)?$`)

// WalkJSON visits the leaves in order. Owner is that of the keys at the top.
func WalkJSON(text, owner string, visit func(Leaf)) {
	walk(Leaf{Owner: owner, value: gjson.Parse(text)}, visit)
}

func walk(at Leaf, visit func(Leaf)) {
	switch {
	case at.value.Type == gjson.String:
		at.Text = at.value.Str
		visit(at)
	case at.value.Type == gjson.Number:
		at.Text = at.value.Raw
		visit(at)
	case at.value.Type == gjson.JSON && len(at.Path) < maxDepth:
		isObject := at.value.IsObject()
		if isObject && !wrapper.MatchString(at.Key) {
			at.Owner = at.Key
		}
		for key, value := range at.value.ForEach {
			below, step := at, strconv.Itoa(int(key.Num))
			if isObject {
				below.Key, step = key.Str, key.Str
			}
			below.Path, below.value = append(below.Path, step), value
			walk(below, visit)
		}
	}
}
