package audit

import (
	"encoding/json"
	"fmt"
	"time"
	"unicode"
	"unicode/utf16"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/berth-scheduler/berth/service/internal/rpc"
)

const (
	// maxBodyBytes is the largest message that is recorded, as protobuf encodes it. Escaping can make its
	// text six times as long, and a line with two of them still fits the smallest file.
	maxBodyBytes = 64 << 10
	maxNameRunes = 128
	withheld     = "(withheld)"
)

// An entry is one line of the log. It has no error's message, since those quote requests.
type entry struct {
	Time time.Time `json:"time"`
	// ID is the same on all the lines of one call.
	ID         string `json:"id"`
	Stage      string `json:"stage"`
	Caller     string `json:"caller,omitempty"`
	Credential string `json:"credential,omitempty"`
	Address    string `json:"address,omitempty"`
	Call       string `json:"call"`
	Cluster    string `json:"cluster,omitempty"`

	Error   *rpc.Failure `json:"error,omitempty"`
	Seconds float64      `json:"seconds,omitempty"`
	Items   int          `json:"items,omitempty"`
	Failed  int          `json:"failed_items,omitempty"`

	Request  json.RawMessage `json:"request,omitempty"`
	Response json.RawMessage `json:"response,omitempty"`
	// Lost is how many lines before this one could not be written.
	Lost int64 `json:"lost,omitempty"`
}

// line is all printable ASCII, so that no caller's text can act on a terminal or pass for a line.
func (e *entry) line() ([]byte, error) {
	text, err := json.Marshal(e)
	line := make([]byte, 0, len(text)+1)
	for _, c := range string(text) {
		if c < unicode.MaxASCII {
			line = append(line, byte(c))
			continue
		}
		for _, unit := range utf16.AppendRune(nil, c) {
			line = fmt.Appendf(line, `\u%04x`, unit)
		}
	}
	return append(line, '\n'), err
}

func clip(name string) string { return fmt.Sprintf("%.*s", maxNameRunes, name) }

// body returns a message as JSON, without its secrets.
func body(value any) json.RawMessage {
	message, ok := value.(proto.Message)
	if !ok {
		return nil
	}
	message = proto.Clone(message)
	withholdSecrets(message.ProtoReflect())
	if size := proto.Size(message); size > maxBodyBytes {
		return fmt.Appendf(nil, `{"omitted_bytes":%d}`, size)
	}
	text, err := protojson.MarshalOptions{UseProtoNames: true}.Marshal(message)
	if err != nil { // a time or a duration is out of range, or text is not UTF-8
		return []byte(`{"malformed":true}`)
	}
	return text
}

// withholdSecrets goes by the name and kind of fields, so that it covers messages yet to be written. An
// item's error keeps its reason and field, but not the words, which quote the item.
func withholdSecrets(message protoreflect.Message) {
	for field, value := range message.Range {
		switch {
		case field.Kind() == protoreflect.BytesKind, field.FullName() == "berth.v1.ItemError.message":
			message.Clear(field)
		case field.IsMap():
			if field.Name() == "annotations" {
				for key := range value.Map().Range {
					value.Map().Set(key, protoreflect.ValueOfString(withheld))
				}
			}
		case field.Message() == nil:
		case field.IsList():
			for i := range value.List().Len() {
				withholdSecrets(value.List().Get(i).Message())
			}
		default:
			withholdSecrets(value.Message())
		}
	}
}

// countResults returns how many items a write's reply answers for, and how many of them failed.
func countResults(reply any) (items, failed int) {
	message, ok := reply.(proto.Message)
	if !ok {
		return 0, 0
	}
	field := message.ProtoReflect().Descriptor().Fields().ByName("results")
	if field == nil {
		return 0, 0
	}
	results, failure := message.ProtoReflect().Get(field).List(), field.Message().Fields().ByName("error")
	for i := range results.Len() {
		if results.Get(i).Message().Has(failure) {
			failed++
		}
	}
	return results.Len(), failed
}
