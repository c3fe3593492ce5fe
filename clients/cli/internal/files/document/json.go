package document

import (
	"bytes"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

// ParseJSON returns the documents in text, which may hold several, one after another.
func ParseJSON(name string, text []byte) ([]Value, error) {
	return split(&file{name: name, text: text})
}

func split(f *file) ([]Value, error) {
	f.keys = map[string]string{}
	var documents []Value
	decoder := jsontext.NewDecoder(bytes.NewBuffer(f.text), trusting)
	for {
		text, err := decoder.ReadValue()
		if err == io.EOF { //nolint:errorlint // only the bare value means a clean end
			return documents, nil
		} else if err != nil {
			return nil, jsonError(f, err)
		}
		end := int(decoder.InputOffset())
		if document := (Value{f, end - len(text), end}); document.Kind() != Null {
			documents = append(documents, document)
		}
	}
}
