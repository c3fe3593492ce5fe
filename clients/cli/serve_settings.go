package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/berth-scheduler/berth/clients/cli/internal/files/document"
)

const (
	configFlag     = "config"
	maxConfigBytes = 1 << 20
)

// takeSettings lets each flag of a command that its command line leaves out come from the environment or,
// failing that, from a file.
func takeSettings(cmd *cobra.Command) {
	path := cmd.Flags().String(configFlag, "", "a YAML `FILE` of settings, named as the flags are")
	completeFlag(cmd, configFlag, cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault))
	// Cobra has yet to add --help and the flags of other commands.
	var flags []*pflag.Flag
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { flags = append(flags, flag) })
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if err := setFromEnvironment(flags); err != nil || *path == "" {
			return err
		}
		return setFromFile(slices.DeleteFunc(slices.Clone(flags), func(flag *pflag.Flag) bool { return flag.Name == configFlag }), *path)
	}
}

func setFromEnvironment(flags []*pflag.Flag) error {
	for _, flag := range flags {
		variable := "BERTH_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if text := os.Getenv(variable); text != "" && !flag.Changed {
			if err := setFlag(flag, text); err != nil {
				return fmt.Errorf("$%s: %w", variable, err)
			}
		}
	}
	return nil
}

func setFromFile(flags []*pflag.Flag, path string) error {
	settings, err := readSettings(path)
	if err != nil {
		return err
	}
	places := map[*pflag.Flag]string{}
	for key, value := range settings.Members() {
		place := cmp.Or(value.Place(), path)
		flag, err := findFlag(flags, key)
		if err != nil {
			return fmt.Errorf("%s: %w", place, err)
		}
		if first, repeated := places[flag]; repeated {
			return fmt.Errorf("%s: %s is set at %s already; keep one of them", place, flag.Name, first)
		}
		places[flag] = place
		if !flag.Changed {
			if err := setFlagFrom(flag, value); err != nil {
				return fmt.Errorf("%s: %s: %w", place, flag.Name, err)
			}
		}
	}
	return nil
}

// readSettings returns a file's map, or the zero Value if the file has only comments.
func readSettings(path string) (settings document.Value, err error) {
	var text []byte
	file, err := os.Open(path)
	if err == nil {
		defer file.Close()
		text, err = io.ReadAll(io.LimitReader(file, maxConfigBytes+1))
	}
	if err != nil {
		return settings, fmt.Errorf("cannot read the settings: %w", err)
	}
	if len(text) == 0 { // as a failed copy leaves it; the defaults would serve another folder, unprotected
		return settings, fmt.Errorf("%s: the file is empty; put settings in it, or leave out --config", path)
	}
	if len(text) > maxConfigBytes {
		return settings, fmt.Errorf("%s: a file of settings may have at most %d MiB; check that it is the right file", path, maxConfigBytes>>20)
	}
	documents, err := document.ParseYAML(path, text)
	switch {
	case err != nil || len(documents) == 0:
		return settings, err
	case len(documents) > 1:
		return settings, fmt.Errorf("%s: a second document begins; remove the --- before it", documents[1].Place())
	case documents[0].Kind() != document.Map:
		return settings, fmt.Errorf(`%s: write a setting to a line, such as "data-dir: /var/lib/berth"`, documents[0].Place())
	}
	return documents[0], nil
}

// findFlag takes data-dir, data_dir and dataDir for one name.
func findFlag(flags []*pflag.Flag, key string) (*pflag.Flag, error) {
	var names []string
	for _, flag := range flags {
		if document.Fold(flag.Name) == document.Fold(key) {
			return flag, nil
		}
		names = append(names, flag.Name)
	}
	if closest := document.Closest(key, names); closest != "" {
		return nil, fmt.Errorf("there is no setting %.60q; did you mean %s?", key, closest)
	}
	return nil, fmt.Errorf("there is no setting %.60q; use the name of a flag, without its dashes", key)
}

func setFlagFrom(flag *pflag.Flag, value document.Value) error {
	values := []document.Value{value}
	list, takesList := flag.Value.(pflag.SliceValue)
	if takesList && value.Kind() == document.List {
		values = nil
		for _, element := range value.Elements() {
			values = append(values, element)
		}
		if err := list.Replace(nil); err != nil {
			return err
		}
	}
	for _, value := range values {
		// An empty value is most often a template's mistake, and could turn a protection off.
		if fault := value.Expect(document.Scalar); fault != nil {
			return fault
		} else if value.Text() == "" {
			return errors.New("the value is missing; give one, or remove the line")
		}
		if err := setFlag(flag, value.Text()); err != nil {
			return err
		}
	}
	return nil
}

func setFlag(flag *pflag.Flag, text string) error {
	texts := []string{strings.TrimSpace(text)}
	if _, takesList := flag.Value.(pflag.SliceValue); takesList {
		texts = strings.Split(text, ",")
	} else if flag.Value.Type() == "bool" {
		truth, err := document.ParseBool(texts[0])
		if err != nil {
			return err
		}
		texts[0] = strconv.FormatBool(truth)
	}
	flag.Changed = true
	for _, text := range texts {
		if err := flag.Value.Set(strings.TrimSpace(text)); errors.Is(err, strconv.ErrSyntax) {
			return fmt.Errorf("%.40q is not a number of the kind that --%s takes", text, flag.Name)
		} else if err != nil {
			return err
		}
	}
	return nil
}
