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

func (s sandboxTools) fileTools() []Tool {
	return []Tool{
		NewTool("read_file", "Read a text file, or look at a PNG, JPEG, GIF or WebP image. A long file comes in parts; "+
			"the result says where to go on.", s.read),
		NewTool("write_file", "Create a file, with any missing folders, or replace all of one, which keeps its encoding and "+
			"line ends. To change part of a file use edit_file.", s.write).Writing(),
		NewTool("edit_file", "Replace one passage of a file. The file's encoding and line ends are kept.", s.edit).Writing(),
	}
}

// toolsWithoutShell do what an agent with a shell would use commands for.
func (s sandboxTools) toolsWithoutShell() []Tool {
	return []Tool{
		NewTool("list_files", "List the files under a folder, at any depth. A long list loses its middle.", s.list),
		NewTool("search_files", "Find the lines that match a pattern in the text files under a folder.", s.search),
		NewTool("delete_file", "Delete a file.", s.delete).Writing(),
	}
}

type fileArgs struct {
	Path string `json:"path" jsonschema:"The file, relative to /workspace."`
}

type folderArgs struct {
	Path string `json:"path,omitempty" jsonschema:"The folder, relative to /workspace. By default, all of it."`
}

type readArgs struct {
	fileArgs
	Offset int `json:"offset,omitempty" jsonschema:"The first line to show, counting from 1."`
	Limit  int `json:"limit,omitempty" jsonschema:"How many lines to show."`
}

func (s sandboxTools) read(ctx context.Context, args readArgs) (Reply, error) {
	content, err := s.ws.Read(ctx, args.Path)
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
	return showLines(file, args)
}

func showLines(file savedFile, args readArgs) (Reply, error) {
	switch {
	case file.binary:
		return Reply{}, refusef("%s It cannot be shown.", notText)
	case file.text == "":
		return Reply{Text: "The file is empty."}, nil
	}
	lines := slices.Collect(strings.Lines(file.text))
	first := max(args.Offset, 1) - 1
	if first >= len(lines) {
		return Reply{}, refusef("The file has only %d lines.", len(lines))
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

type writeArgs struct {
	fileArgs
	Content string `json:"content" jsonschema:"The whole of the new content."`
}

func (s sandboxTools) write(ctx context.Context, args writeArgs) (Reply, error) {
	old, err := s.ws.Read(ctx, args.Path)
	// A file that is not there has nothing to keep, and a bad path is refused again below.
	if _, refused := errors.AsType[*RefusedError](err); err != nil && !refused {
		return Reply{}, err
	}
	content, err := openSaved(old).replaceAll(args.Content)
	if err != nil {
		return Reply{}, err
	}
	result := fmt.Sprintf("Wrote %d bytes.", len(content))
	if string(content) != args.Content {
		result += " The file kept its byte order mark, its line ends, and whether its last line has one. edit_file can change the last."
	}
	return Reply{Text: result}, s.ws.Write(ctx, args.Path, content)
}

type editArgs struct {
	fileArgs
	Old string `json:"old" jsonschema:"The text to replace, exactly as it is in the file. It must occur once: add nearby lines if need be."`
	New string `json:"new" jsonschema:"The text to put in its place."`
}

func (s sandboxTools) edit(ctx context.Context, args editArgs) (Reply, error) {
	content, err := s.ws.Read(ctx, args.Path)
	if err != nil {
		return Reply{}, err
	}
	edited, err := openSaved(content).replaceOnce(args.Old, args.New)
	if err != nil {
		return Reply{}, err
	}
	return Reply{Text: "The file was edited."}, s.ws.Write(ctx, args.Path, edited)
}

func (s sandboxTools) delete(ctx context.Context, args fileArgs) (Reply, error) {
	return Reply{Text: "The file was deleted."}, s.ws.Remove(ctx, args.Path)
}

func (s sandboxTools) list(ctx context.Context, args folderArgs) (Reply, error) {
	files, err := s.ws.List(ctx, cmp.Or(args.Path, "."))
	return fromSandbox(fmt.Sprintf("Files: %d.", len(files)), plaintext.ClipMiddle(strings.Join(files, "\n"), maxOutput)), err
}

type searchArgs struct {
	Pattern string `json:"pattern" jsonschema:"A regular expression in RE2 syntax."`
	folderArgs
}

func (s sandboxTools) search(ctx context.Context, args searchArgs) (Reply, error) {
	pattern, err := regexp.Compile(args.Pattern)
	if err != nil {
		return Reply{}, refusef("The pattern is not valid: %v", err)
	}
	files, err := s.ws.List(ctx, cmp.Or(args.Path, "."))
	if err != nil {
		return Reply{}, err
	}
	if len(files) > maxSearchedFiles {
		return Reply{}, refusef("The folder has %d files. Search one with at most %d.", len(files), maxSearchedFiles)
	}
	var matches []string
	unread, foreign := 0, 0
	for _, file := range files {
		content, err := s.ws.Read(ctx, file)
		if _, refused := errors.AsType[*RefusedError](err); refused {
			unread++
			continue
		} else if err != nil {
			return Reply{}, err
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
