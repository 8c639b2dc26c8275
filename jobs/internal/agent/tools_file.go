package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/errand-bot/errand/jobs/plaintext"
)

const (
	maxReadBytes     = 40_000
	maxMatches       = 100
	maxSearchedFiles = 5000
)

var (
	pathField   = textField("path", "The file, relative to /workspace.")
	folderField = optional(textField("path", "The folder, relative to /workspace. By default, all of it."))
)

type pathArgs struct{ Path string }

var readTool = tool{
	name:        "read_file",
	description: "Read a text file, or look at a PNG, JPEG, GIF or WebP image. A long file comes in parts; the result says where to go on.",
	parameters: objectOf(pathField,
		optional(numberField("offset", "The first line to show, counting from 1.")),
		optional(numberField("limit", "How many lines to show."))),
	work: readFile,
}

type readArgs struct {
	Path          string
	Offset, Limit int
}

func readFile(ctx context.Context, ws Workspace, raw []byte) (Reply, error) {
	args, err := decodeArgs[readArgs](raw)
	if err != nil {
		return Reply{}, err
	}
	content, err := ws.Read(ctx, args.Path)
	if err != nil {
		return Reply{}, err
	}
	file := openSaved(content)
	// Only a binary file counts as an image, since a text too may begin with the letters that mark a GIF.
	if picture := (Image{http.DetectContentType(content), content}); file.binary && slices.Contains(imageTypes, picture.MediaType) {
		if !picture.acceptable() {
			return Reply{}, refusef("The image is larger than %d bytes or %d pixels a side. Make a smaller copy.", MaxImageBytes, maxImageSide)
		}
		return Reply{Text: "The file is this image. " + imageIsData, Images: []Image{picture}}, nil
	}
	text, err := showLines(file, args)
	return Reply{Text: text}, err
}

func showLines(file savedFile, args readArgs) (string, error) {
	switch {
	case file.binary:
		return "", refusef("%s It cannot be shown.", notText)
	case file.text == "":
		return "The file is empty.", nil
	}
	lines := slices.Collect(strings.Lines(file.text))
	first := max(args.Offset, 1) - 1
	if first >= len(lines) {
		return "", refusef("The file has only %d lines.", len(lines))
	}
	end, size := first+1, len(lines[first])
	for end < len(lines) && size+len(lines[end]) <= maxReadBytes && (args.Limit <= 0 || end-first < args.Limit) {
		size += len(lines[end])
		end++
	}
	heading := fmt.Sprintf("Lines %d to %d of %d.", first+1, end, len(lines))
	if end < len(lines) {
		heading += fmt.Sprintf(" Go on with offset %d.", end+1)
	}
	return fromSandbox(heading+file.remark(), plaintext.ClipMiddle(strings.Join(lines[first:end], ""), maxReadBytes)), nil
}

var writeTool = tool{
	name: "write_file",
	description: "Create a file, with any missing folders, or replace all of one, which keeps its encoding and line ends. " +
		"To change part of a file use edit_file.",
	parameters: objectOf(pathField, textField("content", "The whole of the new content.")),
	writes:     true,
	work:       inWorkspace(writeFile),
}

func writeFile(ctx context.Context, ws Workspace, args struct{ Path, Content string }) (string, error) {
	old, err := ws.Read(ctx, args.Path)
	// A file that is not there has nothing to keep, and a bad path is refused again below.
	if _, refused := errors.AsType[*RefusedError](err); err != nil && !refused {
		return "", err
	}
	content, err := openSaved(old).replaceAll(args.Content)
	if err != nil {
		return "", err
	}
	result := fmt.Sprintf("Wrote %d bytes.", len(content))
	if string(content) != args.Content {
		result += " The file kept its byte order mark, its line ends, and whether its last line has one. edit_file can change the last."
	}
	return result, ws.Write(ctx, args.Path, content)
}

var editTool = tool{
	name:        "edit_file",
	description: "Replace one passage of a file. The file's encoding and line ends are kept.",
	parameters: objectOf(pathField,
		textField("old", "The text to replace, exactly as it is in the file. It must occur once: add nearby lines if need be."),
		textField("new", "The text to put in its place.")),
	writes: true,
	work: inWorkspace(func(ctx context.Context, ws Workspace, args struct{ Path, Old, New string }) (string, error) {
		content, err := ws.Read(ctx, args.Path)
		if err != nil {
			return "", err
		}
		edited, err := openSaved(content).replaceOnce(args.Old, args.New)
		if err != nil {
			return "", err
		}
		return "The file was edited.", ws.Write(ctx, args.Path, edited)
	}),
}

var deleteTool = tool{
	name:        "delete_file",
	description: "Delete a file.",
	parameters:  objectOf(pathField),
	writes:      true,
	work: inWorkspace(func(ctx context.Context, ws Workspace, args pathArgs) (string, error) {
		return "The file was deleted.", ws.Remove(ctx, args.Path)
	}),
}

var listTool = tool{
	name:        "list_files",
	description: "List the files under a folder, at any depth. A long list loses its middle.",
	parameters:  objectOf(folderField),
	work: inWorkspace(func(ctx context.Context, ws Workspace, args pathArgs) (string, error) {
		files, err := ws.List(ctx, cmp.Or(args.Path, "."))
		return fromSandbox(fmt.Sprintf("Files: %d.", len(files)), plaintext.ClipMiddle(strings.Join(files, "\n"), maxOutput)), err
	}),
}

var searchTool = tool{
	name:        "search_files",
	description: "Find the lines that match a pattern in the text files under a folder.",
	parameters:  objectOf(textField("pattern", "A regular expression in RE2 syntax."), folderField),
	work:        inWorkspace(searchFiles),
}

func searchFiles(ctx context.Context, ws Workspace, args struct{ Pattern, Path string }) (string, error) {
	pattern, err := regexp.Compile(args.Pattern)
	if err != nil {
		return "", refusef("The pattern is not valid: %v", err)
	}
	files, err := ws.List(ctx, cmp.Or(args.Path, "."))
	if err != nil {
		return "", err
	}
	if len(files) > maxSearchedFiles {
		return "", refusef("The folder has %d files. Search one with at most %d.", len(files), maxSearchedFiles)
	}
	var matches []string
	unread, foreign := 0, 0
	for _, file := range files {
		content, err := ws.Read(ctx, file)
		if _, refused := errors.AsType[*RefusedError](err); refused {
			unread++
			continue
		} else if err != nil {
			return "", err
		}
		text := openSaved(content).text
		if !utf8.ValidString(text) {
			foreign++
		}
		matches = append(matches, matchingLines(pattern, file, text)...)
		if len(matches) > maxMatches {
			break
		}
	}
	heading := fmt.Sprintf("Matching lines: %d.", len(matches))
	if len(matches) > maxMatches {
		heading, matches = fmt.Sprintf("The first %d matching lines; there are more.", maxMatches), matches[:maxMatches]
	}
	if unread > 0 {
		heading += fmt.Sprintf(" Files that could not be read: %d.", unread)
	}
	if foreign > 0 {
		heading += fmt.Sprintf(" Files that are not UTF-8, in which only ASCII can match: %d.", foreign)
	}
	return fromSandbox(heading, strings.Join(matches, "\n")), nil
}

func matchingLines(pattern *regexp.Regexp, file, text string) []string {
	var matches []string
	number := 0
	for line := range strings.Lines(text) {
		number++
		line = strings.TrimSuffix(line, "\n")
		if pattern.MatchString(line) {
			matches = append(matches, fmt.Sprintf("%s:%d: %s", file, number, plaintext.ClipEnd(line, 300)))
		}
	}
	return matches
}
