// Command berth runs the scheduler, talks to it, and tries it out on files.
package main

import (
	"os"

	"github.com/berth-scheduler/berth/clients/cli"
)

func main() { os.Exit(cli.Main()) }
