// Package guest is the program that runs inside a sandbox, as its process 1, and serves the server's requests on its
// standard input and output.
//
// It runs as the same user as the commands that it starts, so it shields itself from them first: they cannot signal
// it, trace it, change its limits or open its memory and descriptors. An exit code therefore comes from the kernel.
//
// It also enforces the limits that the backend does not, with rlimits and by polling. [Main] lists the ways in which
// backends start it.
package guest
