package files

import (
	"bytes"
	"fmt"
	"image"
	_ "image/gif" // registers the decoder
	"image/jpeg"
	_ "image/png" // registers the decoder
	"io"

	"golang.org/x/image/draw"
	_ "golang.org/x/image/webp" // registers the decoder

	"pincer/agent/event"
	"pincer/tools"
	"pincer/workspace"
)

const (
	maxImageFile   = 50 << 20
	maxImagePixels = 64 << 20
	// Providers refuse larger images, and one refused image fails every later request.
	maxSentSide  = 2000
	maxSentBytes = 3 << 20
)

func readImage(p workspace.Path, file io.Reader, size int64) (tools.Result, error) {
	if size > maxImageFile {
		return tools.Result{}, fmt.Errorf("%s is an image above the limit of %d MB; scale it down first", p.Shown, maxImageFile>>20)
	}
	data, err := io.ReadAll(io.LimitReader(file, maxImageFile))
	if err != nil {
		return tools.Result{}, err
	}
	config, format, err := image.DecodeConfig(bytes.NewReader(data))
	if err == nil && config.Width*config.Height > maxImagePixels {
		return tools.Result{}, fmt.Errorf("%s is %dx%d, above the limit of %d megapixels; scale it down first", p.Shown, config.Width, config.Height, maxImagePixels>>20)
	}
	picture, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return tools.Result{}, fmt.Errorf("%s is a binary file that starts like an image but cannot be decoded: %w", p.Shown, err)
	}
	sent := &event.Image{Type: "image/" + format, Data: data}
	caption := fmt.Sprintf("%s: %s image, %dx%d", p.Shown, format, config.Width, config.Height)
	if max(config.Width, config.Height) > maxSentSide || len(data) > maxSentBytes {
		small := shrink(picture)
		var out bytes.Buffer
		err = jpeg.Encode(&out, small, &jpeg.Options{Quality: 85})
		sent = &event.Image{Type: "image/jpeg", Data: out.Bytes()}
		caption += fmt.Sprintf(", shown at %dx%d", small.Rect.Dx(), small.Rect.Dy())
	}
	return tools.Result{Text: caption, Blocks: []event.Block{{Kind: event.ImageBlock, Title: p.Shown, Image: sent}}}, err
}

// shrink fits a picture within the largest side, on white.
func shrink(picture image.Image) *image.RGBA {
	size := picture.Bounds().Size()
	side := max(size.X, size.Y, maxSentSide)
	small := image.NewRGBA(image.Rect(0, 0, max(1, size.X*maxSentSide/side), max(1, size.Y*maxSentSide/side)))
	draw.Draw(small, small.Rect, image.White, image.Point{}, draw.Src)
	draw.ApproxBiLinear.Scale(small, small.Rect, picture, picture.Bounds(), draw.Over, nil)
	return small
}
