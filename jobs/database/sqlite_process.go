package database

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"runtime"
)

// sqliteCommand is the hidden argument that makes this program answer one sqliteRequest and exit.
const sqliteCommand = "sqlite-query"

// sqliteRequest goes to the child's standard input, so that no query shows in the list of processes.
type sqliteRequest struct {
	Database Database
	Query    string
}

// sqliteReply is the child's standard output. It has exactly one field set.
type sqliteReply struct {
	Result    *Result
	Objection *QueryError
	NoFile    bool
	TimedOut  bool
}

var (
	errNoFile  = errors.New("the SQLite file could not be opened as a database; the operator should check its path, and that Errand's user can read it")
	errNoReply = errors.New("the process that runs SQLite queries gave no answer, perhaps for lack of memory; ask for less")
)

// The child is served from init rather than from main, so that every program that can start a query can also answer
// one. A test's program would otherwise run its tests again.
func init() {
	if len(os.Args) != 2 || os.Args[1] != sqliteCommand {
		return
	}
	var request sqliteRequest
	if json.NewDecoder(os.Stdin).Decode(&request) != nil {
		os.Exit(2)
	}
	if json.NewEncoder(os.Stdout).Encode(request.Database.readSQLite(request.Query)) != nil {
		os.Exit(1)
	}
	os.Exit(0)
}

// querySQLite runs the query in a new process of this program. That ends itself at the time limit, even if the server
// has died, and is killed when ctx ends.
func (d Database) querySQLite(ctx context.Context, query string) (*Result, error) {
	request, _ := json.Marshal(sqliteRequest{d, query}) // strings and numbers always encode
	child := exec.CommandContext(ctx, thisProgram(), sqliteCommand)
	child.Stdin = bytes.NewReader(request)
	output, err := child.Output()
	var reply sqliteReply
	switch {
	case err != nil, json.Unmarshal(output, &reply) != nil:
		return nil, errNoReply
	case reply.NoFile:
		return nil, errNoFile
	case reply.TimedOut:
		return nil, context.DeadlineExceeded
	case reply.Objection != nil:
		return nil, reply.Objection
	}
	return reply.Result, nil
}

// thisProgram names the running program. On Linux the name holds even after an upgrade has replaced the file.
func thisProgram() string {
	if runtime.GOOS == "linux" {
		return "/proc/self/exe"
	}
	path, _ := os.Executable() // if that fails, so does starting it
	return path
}
