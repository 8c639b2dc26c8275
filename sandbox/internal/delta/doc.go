// Package delta finds what has changed in some folders since they were marked, writes that as an archive, and applies
// such an archive elsewhere. It runs in the guest.
//
// An archive is a tar stream. Its first entry names the format, and the others are folders, files, symbolic links and
// deletions, each by its path from "/".
package delta
