// Package indexer is the hidden subcommand that parses code for the code graph, inside a sandbox. It stands apart from
// package jobs so that only the program itself links tree-sitter, and with it cgo.
package indexer

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"syscall"

	"github.com/errand-bot/errand/jobs/internal/codegraph/command"
	"github.com/errand-bot/errand/jobs/internal/codegraph/gocode"
	"github.com/errand-bot/errand/jobs/internal/codegraph/index"
	"github.com/errand-bot/errand/jobs/internal/codegraph/treesitter"
)

// Command is the subcommand's name.
const Command = index.Command

// Languages says what this build indexes.
func Languages() string {
	if treesitter.Parse == nil {
		return "Go alone (built without cgo)"
	}
	return "Go, Python, JavaScript, TypeScript, Java, Rust"
}

// Main takes the arguments after the subcommand, and returns the exit code.
func Main(args []string) int {
	home, err := os.UserHomeDir()
	if len(args) != 1 || err != nil {
		fmt.Fprintf(os.Stderr, "errand %s: only Errand starts this command, inside a sandbox\n", Command)
		return 2
	}
	// Nearly all that is allocated is short-lived syntax. Collecting it less often saves time, up to this much memory.
	debug.SetGCPercent(300)
	debug.SetMemoryLimit(1 << 30)
	if args[0] == index.Build {
		// No job waits for this. The group covers every thread, and the guest gives each command its own.
		_ = syscall.Setpriority(syscall.PRIO_PGRP, 0, 10)
	}
	c := command.Command{Dir: filepath.Join(home, ".errand", "code-graph"), Parse: treesitter.Parse, Toolchain: gocode.FindToolchain}
	if err := c.Run(args[0], os.Stdin, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}
