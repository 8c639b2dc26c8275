package browser

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image/png"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	actionTime = 90 * time.Second
	// maxHeight is how much of a long page a screenshot shows, in pixels.
	maxHeight = 4000
)

// PageError is an action that could not be done, and left the browser fit for the next. Its text may come from the page.
// After any other error the browser should be closed.
type PageError string

func (e PageError) Error() string { return string(e) }

// act bounds an action, and tells what the browser declined from what broke it.
func act[T any](ctx context.Context, action func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, actionTime, fmt.Errorf("the page did not respond within %s", actionTime))
	defer cancel()
	result, err := action(ctx)
	if declined, ok := errors.AsType[*protocolError](err); ok {
		err = PageError("the browser declined: " + declined.Error())
	}
	return result, err
}

// change carries out an action, and returns the page once it has settled.
func (b *Browser) change(ctx context.Context, action func(context.Context) error) (Page, error) {
	return act(ctx, func(ctx context.Context) (Page, error) {
		if err := action(ctx); err != nil {
			return Page{}, err
		}
		if err := b.settle(ctx); err != nil {
			return Page{}, err
		}
		return b.read(ctx)
	})
}

// Open goes to an http, https or file address.
func (b *Browser) Open(ctx context.Context, address string) (Page, error) {
	if u, err := url.Parse(address); err != nil || !slices.Contains([]string{"http", "https", "file"}, u.Scheme) {
		return Page{}, PageError("the address must begin with http://, https:// or file://")
	}
	return b.change(ctx, func(ctx context.Context) error {
		var went struct{ ErrorText string }
		err := b.call(ctx, "Page.navigate", params{"url": address}, &went)
		if err == nil && went.ErrorText != "" {
			err = PageError("the page did not load: " + clean(went.ErrorText, 200))
		}
		return err
	})
}

// Read returns the page as it now is.
func (b *Browser) Read(ctx context.Context) (Page, error) {
	return b.change(ctx, func(context.Context) error { return nil })
}

// Click clicks with the mouse in the middle of an element: a number from the last outline, or a CSS selector.
func (b *Browser) Click(ctx context.Context, element string) (Page, error) {
	return b.change(ctx, func(ctx context.Context) error {
		node, err := b.locate(ctx, element)
		if err != nil {
			return err
		}
		if err := b.call(ctx, "DOM.scrollIntoViewIfNeeded", node, nil); err != nil {
			return err
		}
		var shape struct{ Quads [][8]float64 }
		if err := b.call(ctx, "DOM.getContentQuads", node, &shape); err != nil {
			return err
		} else if len(shape.Quads) == 0 {
			return PageError("that element is not visible")
		}
		corners := shape.Quads[0]
		x, y := corners[0]/2+corners[4]/2, corners[1]/2+corners[5]/2
		for _, step := range []params{
			{"type": "mouseMoved", "x": x, "y": y},
			{"type": "mousePressed", "x": x, "y": y, "button": "left", "clickCount": 1},
			{"type": "mouseReleased", "x": x, "y": y, "button": "left", "clickCount": 1},
		} {
			if err := b.call(ctx, "Input.dispatchMouseEvent", step, nil); err != nil {
				return err
			}
		}
		return nil
	})
}

// prepareField runs on an element. It selects a field's text for the keyboard to replace, or itself sets what no
// keyboard can, and says which it did.
const prepareField = `function (text) {
	const set = value => {
		Object.getOwnPropertyDescriptor(Object.getPrototypeOf(this), 'value').set.call(this, value);
		for (const type of ['input', 'change']) this.dispatchEvent(new Event(type, {bubbles: true}));
		return 'set';
	};
	if (this.disabled || this.readOnly) return 'that field cannot be changed';
	this.focus();
	if (this.localName == 'select') {
		const option = [...this.options].find(o => o.label == text || o.value == text);
		return option ? set(option.value) : 'that list has no such option';
	}
	if (this.localName == 'input' && /^(date|time|month|week|color|range)/.test(this.type)) return set(text);
	if (this.isContentEditable) this.ownerDocument.getSelection().selectAllChildren(this);
	else if (this.select && !/^(checkbox|radio|file|submit|button|reset|image)$/.test(this.type)) this.select();
	else return 'that element takes no text';
	return 'selected';
}`

// Type replaces the text of a field, or chooses the option of a list that has this text, and may then press Enter.
func (b *Browser) Type(ctx context.Context, element, text string, enter bool) (Page, error) {
	return b.change(ctx, func(ctx context.Context) error {
		node, err := b.locate(ctx, element)
		if err != nil {
			return err
		}
		var did struct{ Result remoteValue }
		args := params{"objectId": node["objectId"], "functionDeclaration": prepareField, "arguments": []params{{"value": text}}}
		if err := b.call(ctx, "Runtime.callFunctionOn", args, &did); err != nil {
			return err
		}
		switch outcome := did.Result.String(); outcome {
		case "selected":
			err = b.call(ctx, "Input.insertText", params{"text": text}, nil)
		case "set":
		default:
			err = PageError(clean(outcome, 200))
		}
		if err != nil || !enter {
			return err
		}
		key := params{"type": "keyDown", "key": "Enter", "code": "Enter", "windowsVirtualKeyCode": 13, "text": "\r"}
		if err := b.call(ctx, "Input.dispatchKeyEvent", key, nil); err != nil {
			return err
		}
		key["type"], key["text"] = "keyUp", ""
		return b.call(ctx, "Input.dispatchKeyEvent", key, nil)
	})
}

// locate returns the arguments that name an element in a call.
func (b *Browser) locate(ctx context.Context, element string) (params, error) {
	var found struct {
		Object, Result   struct{ ObjectID string }
		ExceptionDetails *struct{}
	}
	if id, err := strconv.ParseInt(strings.Trim(element, "[] "), 10, 64); err == nil {
		if !b.listed[id] {
			return nil, PageError("the page as last read has no element with that number")
		}
		err := b.call(ctx, "DOM.resolveNode", params{"backendNodeId": id}, &found)
		return params{"objectId": found.Object.ObjectID}, err
	}
	expression := "document.querySelector(decodeURIComponent('" + url.PathEscape(element) + "'))"
	switch err := b.call(ctx, "Runtime.evaluate", params{"expression": expression}, &found); {
	case err != nil:
		return nil, err
	case found.ExceptionDetails != nil:
		return nil, PageError("that is neither an element's number nor a CSS selector")
	case found.Result.ObjectID == "":
		return nil, PageError("no element matches that selector")
	}
	return params{"objectId": found.Result.ObjectID}, nil
}

// Screenshot returns a PNG of the window, or of the page from its top.
func (b *Browser) Screenshot(ctx context.Context, wholePage bool) ([]byte, error) {
	return act(ctx, func(ctx context.Context) ([]byte, error) {
		args := params{"format": "png"}
		if wholePage {
			var layout struct{ CSSContentSize struct{ Height float64 } }
			if err := b.call(ctx, "Page.getLayoutMetrics", nil, &layout); err != nil {
				return nil, err
			}
			args["captureBeyondViewport"] = true
			args["clip"] = params{"x": 0, "y": 0, "scale": 1, "width": width, "height": min(max(layout.CSSContentSize.Height, height), maxHeight)}
		}
		var shot struct{ Data []byte }
		if err := b.call(ctx, "Page.captureScreenshot", args, &shot); err != nil {
			return nil, err
		}
		return redraw(shot.Data)
	})
}

// redraw keeps the pixels of a picture, and nothing else that its file may hold.
func redraw(file []byte) ([]byte, error) {
	size, err := png.DecodeConfig(bytes.NewReader(file))
	if err != nil || size.Width > width || size.Height > maxHeight {
		return nil, errors.New("the browser's screenshot is not a PNG of the window's size")
	}
	picture, err := png.Decode(bytes.NewReader(file))
	if err != nil {
		return nil, fmt.Errorf("read the browser's screenshot: %w", err)
	}
	var out bytes.Buffer
	err = png.Encode(&out, picture)
	return out.Bytes(), err
}
