// Package census records the state of every file in a folder, so that any later change to one can be told.
//
// It rests on the change time, which the kernel moves at every write, rename, link and change of mode or attributes,
// and which no command can set. The guest refuses the ioctls that would change a file without it.
package census
