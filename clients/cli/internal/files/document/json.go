package document

import (
	"bytes"
	"errors"
	"fmt"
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
			return nil, syntaxError(f, err)
		}
		end := int(decoder.InputOffset())
		if document := (Value{f, end - len(text), end}); document.Kind() != Null {
			documents = append(documents, document)
		}
	}
}

func syntaxError(f *file, err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%s: the JSON stops in the middle; check that the file is complete", f.place(len(f.text)-1))
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("%s: not valid JSON: %w; check the quotes and brackets, and remove comments and trailing commas", f.place(int(syntax.ByteOffset)), syntax.Err)
	}
	return fmt.Errorf("%s: not valid JSON: %w", f.name, err)
}
