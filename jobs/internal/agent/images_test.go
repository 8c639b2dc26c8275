package agent_test

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/agent"
	mt "github.com/errand-bot/errand/jobs/model/modeltest"
)

func pngOfWidth(t *testing.T, width int) string {
	var file bytes.Buffer
	require.NoError(t, png.Encode(&file, image.NewGray(image.Rect(0, 0, width, 1))))
	return file.String()
}

func look(path string) mt.Reply { return mt.Call("read_file", mt.Args{"path": path}) }

func (j *job) imagesSent() (n int) {
	for _, m := range j.last().Messages {
		n += m.Images
	}
	return n
}

func TestReadFileShowsAnImage(t *testing.T) {
	eachProvider(t, func(t *testing.T, j *job) {
		j.workspace.files = map[string]string{"a.png": pngOfWidth(t, 1), "b.png": pngOfWidth(t, 2), "wide.png": pngOfWidth(t, 8001), "gif.txt": "GIF89a is a format."}
		j.script(look("a.png").And(look("gif.txt")).And(look("b.png")).And(look("wide.png")), ask, finish)
		require.Equal(t, question, j.run())
		require.Equal(t, 2, j.imagesSent())
		require.Contains(t, j.last().Last(), "GIF89a is a format.")
		require.Contains(t, j.last().Last(), "Make a smaller copy")

		j.say("Up.")
		require.Equal(t, finished, j.run())
		require.Equal(t, 2, j.imagesSent(), "they are in the saved state")
	})
}

func TestOlderImagesOfToolsMakeRoomForNewOnes(t *testing.T) {
	eachProvider(t, func(t *testing.T, j *job) {
		j.say("It looks like this.", agent.Image{Data: []byte(pngOfWidth(t, 99))})
		var steps []mt.Reply
		for i := range 21 {
			j.workspace.files[fmt.Sprint(i)] = pngOfWidth(t, i+1)
			steps = append(steps, look(fmt.Sprint(i)))
		}
		j.script(append(steps, finish)...)
		require.Equal(t, finished, j.run())
		require.Equal(t, 3, j.imagesSent(), "the person's, and the two since the twentieth")
		require.Contains(t, j.last().Text(), "removed to make room")
	})
}

func TestAModelThatRefusesAToolsImageGoesOnWithoutIt(t *testing.T) {
	eachProvider(t, func(t *testing.T, j *job) {
		j.workspace.files["a.png"] = pngOfWidth(t, 1)
		j.server.Script = func(c mt.Conversation) mt.Reply {
			if c.Turns() == 0 {
				return look("a.png")
			} else if !c.Contains("could not be shown") {
				return mt.Fail(mt.HTTPError(400, "image input is not supported"))
			}
			return finish
		}
		require.Equal(t, finished, j.run())
		require.Zero(t, j.imagesSent())
	})
}
