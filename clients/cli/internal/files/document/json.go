package document

import (
	"bytes"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

// bytesToASlot keeps the memo of a small file small.
const bytesToASlot = 64

// ParseJSON returns the documents in text, which may hold several, one after another.
func ParseJSON(name string, text []byte) ([]Value, error) {
	return split(&file{name: name, text: text})
}

func split(f *file) ([]Value, error) {
	f.texts = make(Memo[map[string]string], min(1+len(f.text)/bytesToASlot, maxMemoSlots))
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
