package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/status"

	"github.com/berth-scheduler/berth/clients/cli/internal/display"
	berth "github.com/berth-scheduler/berth/clients/go"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

func (a *app) backupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Save a cluster to a file, while it goes on serving",
		Long: `Save all of a cluster as it is at one revision. The file appears, or replaces an older one,
only once it is whole and on the disk. - is standard output.`,
		Example:           "  berth backup default.berth\n  berth backup --cluster shop - | gzip > shop.berth.gz",
		Args:              oneFile,
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault),
		RunE:              func(cmd *cobra.Command, args []string) error { return a.backup(cmd.Context(), args[0]) },
	}
	a.serverFlags(cmd)
	return cmd
}

func oneFile(_ *cobra.Command, args []string) error {
	if len(args) != 1 || args[0] == "" {
		return errors.New("name one file, or - for a pipe")
	}
	return nil
}

func (a *app) backup(ctx context.Context, path string) error {
	if path == "-" && display.Terminal(a.output.w) != nil {
		return usagef("a backup is not text; name a file, or redirect the output")
	}
	if err := a.connect(ctx); err != nil {
		return err
	}
	if path == "-" {
		_, err := a.client.Backup(ctx, a.output)
		return err
	}
	var revision int64
	err := writeWhole(path, func(file *os.File) (err error) {
		revision, err = a.client.Backup(ctx, file)
		return err
	})
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok { // it names the temporary file
		return fmt.Errorf("cannot write %s: %w", path, pathErr.Err)
	} else if err != nil {
		return err
	}
	a.out.Linef("cluster %s saved to %s, at revision %d", a.cluster, path, revision)
	return nil
}

// writeWhole gives a file its name only once it is written and durable. Only its owner may read it.
func writeWhole(path string, write func(*os.File) error) error {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a plain file, and would be replaced; name a file, or - for standard output", path)
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".berth-backup-*")
	if err != nil {
		return err
	}
	if err = write(file); err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

func (a *app) restoreCommand() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Make a cluster from a backup",
		Long: `Make a cluster from a backup, whole or not at all. --cluster or $BERTH_CLUSTER must name it,
and it gets that name, whichever it had. The backup's settings and limits come back with it.
Watchers start again from a snapshot, and the sources in --require-sync must resync before
anything is placed. - is standard input.`,
		Example: `  berth restore default.berth --cluster default --force

  # Move a cluster to another server
  berth backup --cluster shop - | berth restore --cluster shop --server new:7420 -`,
		Args:              oneFile,
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault),
		RunE:              func(cmd *cobra.Command, args []string) error { return a.restore(cmd.Context(), args[0], force) },
	}
	a.serverFlags(cmd)
	cmd.PersistentFlags().Lookup("cluster").Usage = "the cluster's `NAME` (required, unless $BERTH_CLUSTER is set)"
	cmd.Flags().BoolVar(&force, "force", false, "replace the cluster even if it has nodes or pods")
	return cmd
}

func (a *app) restore(ctx context.Context, path string, force bool) error {
	if a.cluster == "" && os.Getenv("BERTH_CLUSTER") == "" {
		return usagef("a backup does not say which cluster to restore; name one with --cluster or $BERTH_CLUSTER")
	}
	from, origin := a.stdin, "standard input"
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		from, origin = file, path
	}
	if err := a.connectToServer(ctx); err != nil {
		return err
	}
	response, err := a.client.Restore(ctx, from, force)
	if cause, ok := strings.CutPrefix(status.Convert(err).Message(), "data: "); ok && berth.Reason(err) == pb.ErrorReason_ERROR_REASON_INVALID_FIELD {
		return fmt.Errorf("%s: %s", origin, cause)
	} else if err != nil {
		return withForceFlag(err)
	}
	cluster := response.GetCluster()
	n := cluster.GetCounts()
	pods := n.GetPendingPods() + n.GetAssignedPods() + n.GetRunningPods() + n.GetEvictingPods() + n.GetLostPods()
	a.out.Linef("cluster %s restored, with %s and %s", cluster.GetName(), display.Count(n.GetNodes(), "node"), display.Count(pods, "pod"))
	if awaited := cluster.GetAwaitedSources(); len(awaited) > 0 {
		a.notes.Linef("Nothing is placed until these have resynced: %s.", strings.Join(awaited, ", "))
	}
	return nil
}
