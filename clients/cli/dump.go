package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/clients/cli/internal/display"
	"github.com/berth-scheduler/berth/clients/cli/internal/dump"
	"github.com/berth-scheduler/berth/internal/bridge"
	"github.com/berth-scheduler/berth/internal/core/model"
)

func (a *app) dumpCommand() *cobra.Command {
	format := formatYAML
	cmd := &cobra.Command{
		Use:   "dump [FILE]",
		Short: "Write a cluster as a file that -f reads",
		Long: `Write a cluster, as it is at one revision, in the short form. A command that reads the
file with -f decides as the server would. Without FILE it goes to standard output.

It needs the same role as a backup. JSON is several times quicker to write and to read.`,
		Example: `  # Would these pods fit, and what would they evict?
  berth dump cluster.yaml
  berth simulate -f cluster.yaml -f new-pods.yaml

  # Replay a trace on top of what runs now
  berth dump -o json | berth simulate --replay -f - -f trace.csv`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault),
		RunE: func(cmd *cobra.Command, args []string) error {
			path := append(args, "-")[0]
			if strings.EqualFold(filepath.Ext(path), ".json") && !cmd.Flags().Changed("output") {
				format = formatJSON
			}
			return a.dump(cmd.Context(), path, format)
		},
	}
	a.serverFlags(cmd)
	choiceFlag(cmd, &format, "output", "o", "the `FORMAT`, unless FILE ends in .json", formatYAML, formatJSON)
	return cmd
}

func (a *app) dump(ctx context.Context, path, format string) error {
	if err := a.connect(ctx); err != nil {
		return err
	}
	// Lists come in pages of different revisions, and leave out the order of ties. A backup has it all.
	var backup bytes.Buffer
	revision, err := a.client.Backup(ctx, &backup)
	if err != nil {
		return err
	}
	snapshot, err := bridge.ReadBackup(&backup)
	if err != nil {
		return fmt.Errorf("cannot read the cluster: %w; use a berth as new as the server", err)
	}
	document, write := dump.New(snapshot, model.Time(time.Now().UnixNano())), display.Printer.YAML
	if format == formatJSON {
		write = display.Printer.JSON
	}
	if path == "-" {
		return write(a.out, document)
	}
	if err := saveText(path, func(w io.Writer) error { return write(display.NewPrinter(w), document) }); err != nil {
		return err
	}
	a.out.Linef("cluster %s written to %s, with %s and %s, at revision %d", a.cluster, path,
		display.Count(len(snapshot.Nodes), "node"), display.Count(len(snapshot.Pods), "pod"), revision)
	return nil
}

// saveText is writeWhole for a writer that does not look at its own errors.
func saveText(path string, write func(io.Writer) error) error {
	var text bytes.Buffer
	if err := write(&text); err != nil {
		return err
	}
	err := writeWhole(path, func(file *os.File) error {
		_, err := text.WriteTo(file)
		return err
	})
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok { // it names the temporary file
		return fmt.Errorf("cannot write %s: %w", path, pathErr.Err)
	}
	return err
}
