package document

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth-scheduler/berth/internal/syntax"
)

func jsonError(f *file, err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%s: the JSON stops in the middle; check that the file is complete", f.place(len(f.text)-1))
	}
	if fault, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		remedy := cmp.Or(syntax.LikelyRemedy(f.text), "check the quotes and brackets, and remove comments and trailing commas")
		return fmt.Errorf("%s: not valid JSON: %w; %s", f.place(int(fault.ByteOffset)), fault.Err, remedy)
	}
	return fmt.Errorf("%s: not valid JSON: %w", f.name, err)
}
