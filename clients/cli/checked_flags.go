package cli

import (
	"errors"
	"strconv"

	"github.com/spf13/cobra"
)

// checked is a flag whose text is judged as it is set, so that an error can say where it came from.
type checked struct {
	value *string
	check func(string) error
}

func (c checked) String() string { return *c.value }
func (checked) Type() string     { return "string" }

func (c checked) Set(text string) error {
	*c.value = text
	return c.check(text)
}

func checkedFlag(cmd *cobra.Command, value *string, name, initial, usage string, check func(string) error) {
	*value = initial
	cmd.Flags().Var(checked{value, check}, name, usage)
}

// share is a flag that takes a number from 0 to 1.
type share float64

func (s *share) String() string { return strconv.FormatFloat(float64(*s), 'g', -1, 64) }
func (*share) Type() string     { return "float64" }

func (s *share) Set(text string) error {
	if x, err := strconv.ParseFloat(text, 64); err == nil && x >= 0 && x <= 1 {
		*s = share(x)
		return nil
	}
	return errors.New("write a number from 0 to 1, such as 0.01")
}
