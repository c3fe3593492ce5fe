package display

import (
	"bytes"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// misread is text that a YAML 1.1 reader would take for a boolean or a base-60 number. The encoder
// quotes only what YAML 1.2 would misread.
var misread = regexp.MustCompile(`^(?i:y|yes|n|no|on|off|[-+]?[0-9_]+(:[0-9_.]+)+)$`)

// ToYAML returns the value's JSON form as YAML, with its keys in the same order.
func ToYAML(value any) ([]byte, error) {
	data, err := marshal(value)
	if err != nil {
		return nil, err
	}
	var document yaml.Node
	if err := yaml.Unmarshal(data, &document); err != nil {
		return nil, err
	}
	restyle(&document)
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(&document); err != nil {
		return nil, err
	}
	err = encoder.Close()
	return escapeQuoted(text.Bytes()), err
}

// restyle drops JSON's brackets, and the quotes that are not needed.
func restyle(node *yaml.Node) {
	if !strings.ContainsFunc(node.Value, active) && !misread.MatchString(node.Value) {
		node.Style = 0
	}
	for _, child := range node.Content {
		restyle(child)
	}
}
