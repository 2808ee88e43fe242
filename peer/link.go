package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/skip2/go-qrcode"
	"github.com/spf13/cobra"

	"github.com/soothsum/soothsum/internal/volunteer/site"
	"github.com/soothsum/soothsum/wire"
)

// qrCode has the invite in capitals, which take a third less room. An invite is read in either case.
func qrCode(link string) (*qrcode.QRCode, error) {
	page, invite, _ := strings.Cut(link, "#")
	code, err := qrcode.New(page+"#"+strings.ToUpper(invite), qrcode.Low)
	if err != nil {
		return nil, fmt.Errorf("the link does not fit a QR code, so give the authority fewer addresses with --announce: %w", err)
	}
	return code, nil
}

// drawQRCode sets the colours, since a camera needs dark on light whatever the terminal's are.
func drawQRCode(to io.Writer, link string) error {
	code, err := qrCode(link)
	if err != nil {
		return err
	}
	var picture string
	for line := range strings.Lines(code.ToSmallString(false)) {
		picture += "\x1b[97;40m" + strings.TrimSuffix(line, "\n") + "\x1b[0m\n"
	}
	_, err = io.WriteString(to, picture)
	return err
}

// pictureName has the member's ID, after as much of its name as any file system takes.
func pictureName(name, id string) string {
	isOther := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r) }
	words := strings.FieldsFunc(name, isOther)
	return strings.Join(append(words, id), "-") + ".png"
}

// saveQRCodes takes a name for each link, or no names.
func saveQRCodes(dir string, links, names []string) error {
	const pixelsPerSquare = -8 // as the library spells it
	for i, link := range links {
		var name string
		if names != nil {
			name = names[i]
		}
		invite, err := wire.ParseInvite(link)
		if err != nil {
			return err
		}
		code, err := qrCode(link)
		if err != nil {
			return err
		}
		picture, err := code.PNG(pixelsPerSquare)
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, pictureName(name, invite.Token.Member())), picture, 0o600)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func newPageCommand() *cobra.Command {
	return &cobra.Command{
		Use: "page FOLDER", Short: "Write the volunteer's page as plain files, for any web server to host", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			files, err := site.Get(cmd.Context(), func() { progressOf(cmd).Print(site.Building) })
			if err != nil {
				return err
			}
			return files.Write(args[0])
		},
	}
}
