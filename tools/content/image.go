// Package content fits what comes from outside to what a model can take.
package content

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	_ "image/gif" // registers the decoder
	"image/jpeg"
	"image/png"
	"net/http"
	"slices"

	"golang.org/x/image/draw"
	_ "golang.org/x/image/webp" // registers the decoder

	"pincer/agent/event"
)

const (
	maxPixels = 64 << 20
	// Providers refuse larger images, and one refused image fails every later request.
	maxSide  = 2000
	maxBytes = 3 << 20
)

// IsImage reports whether data starts as an image of a format that models accept.
func IsImage(data []byte) bool {
	return slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, http.DetectContentType(data))
}

// Image returns data as an image that providers accept, scaled down if need be,
// and a caption with its format and size. The bytes alone decide the format.
func Image(data []byte) (_ *event.Image, caption string, _ error) {
	config, format, err := image.DecodeConfig(bytes.NewReader(data))
	if err == nil && config.Width*config.Height > maxPixels {
		return nil, "", fmt.Errorf("the image is %dx%d, above the limit of %d megapixels; scale it down first", config.Width, config.Height, maxPixels>>20)
	}
	fits := err == nil && max(config.Width, config.Height) <= maxSide && len(data) <= maxBytes
	picture, _, err := image.Decode(bytes.NewReader(data))
	// Real PNGs have wrong checksums on their metadata, which libpng passes over and Go does not.
	if err != nil && (!fits || !errors.Is(err, png.FormatError("invalid checksum"))) {
		return nil, "", fmt.Errorf("the image cannot be decoded: %w", err)
	}
	caption = fmt.Sprintf("%s image, %dx%d", format, config.Width, config.Height)
	if fits {
		return &event.Image{Type: "image/" + format, Data: data}, caption, nil
	}
	small := shrink(picture)
	var out bytes.Buffer
	err = jpeg.Encode(&out, small, &jpeg.Options{Quality: 85})
	return &event.Image{Type: "image/jpeg", Data: out.Bytes()}, fmt.Sprintf("%s, shown at %dx%d", caption, small.Rect.Dx(), small.Rect.Dy()), err
}

// shrink fits a picture within the largest side, on white.
func shrink(picture image.Image) *image.RGBA {
	size := picture.Bounds().Size()
	side := max(size.X, size.Y, maxSide)
	small := image.NewRGBA(image.Rect(0, 0, max(1, size.X*maxSide/side), max(1, size.Y*maxSide/side)))
	draw.Draw(small, small.Rect, image.White, image.Point{}, draw.Src)
	draw.ApproxBiLinear.Scale(small, small.Rect, picture, picture.Bounds(), draw.Over, nil)
	return small
}
