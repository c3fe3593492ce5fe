// Package token writes the opaque strings that callers hand back: cursors and page tokens. A
// checksum catches one that was mangled, or meant for another call. It is no signature.
package token

import (
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
)

// Kind is what a token is for. Callers keep tokens across releases, so the values are fixed.
type Kind byte

// The kinds.
const (
	Cursor        Kind = 'c'
	BudgetPage    Kind = 'b'
	ClusterPage   Kind = 'l'
	EndpointPage  Kind = 'e'
	GroupPage     Kind = 'g'
	NamespacePage Kind = 's'
	NodePage      Kind = 'n'
	PodPage       Kind = 'p'
	QueuePage     Kind = 'q'
	VerdictPage   Kind = 'v'
)

const maxLength = 2048

// Encode wraps a payload.
func Encode(kind Kind, payload []byte) string {
	data := append([]byte{byte(kind)}, payload...)
	return base64.RawURLEncoding.EncodeToString(binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data)))
}

// Decode returns the payload of a token, and whether it is a sound one of this kind.
func Decode(kind Kind, text string) (payload []byte, ok bool) {
	if len(text) > maxLength {
		return nil, false
	}
	data, err := base64.RawURLEncoding.DecodeString(text)
	end := len(data) - crc32.Size
	if err != nil || end < 1 || Kind(data[0]) != kind || binary.BigEndian.Uint32(data[end:]) != crc32.ChecksumIEEE(data[:end]) {
		return nil, false
	}
	return data[1:end], true
}
