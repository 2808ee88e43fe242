//go:build !js

package readings

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"
)

var errDamagedWorkbook = damage{errors.New("the workbook is damaged or cut short")}

// readWorkbook gives each sheet that is not empty.
func readWorkbook(file []byte) (sheets []sheet, err error) {
	if err := checkArchive(file); err != nil {
		return nil, err
	}
	defer func() {
		if recover() != nil { // the library trusts some of a workbook's own indexes
			sheets, err = nil, errDamagedWorkbook
		}
	}()
	// With equal limits, the library puts no sheet in a temporary file, where readings could stay.
	book, err := excelize.OpenReader(bytes.NewReader(file), excelize.Options{UnzipSizeLimit: maxDocumentBytes, UnzipXMLSizeLimit: maxDocumentBytes})
	if err != nil {
		return nil, errDamagedWorkbook
	}
	defer io.Closer(book).Close()
	if err := plainFormats(book); err != nil {
		return nil, errDamagedWorkbook
	}
	allowance := min(freeSwelling+maxSwelling*int64(len(file)), maxDocumentBytes)
	for _, name := range book.GetSheetList() {
		text, err := sheetText(book, name, allowance)
		if err != nil {
			return nil, err
		}
		if allowance -= int64(len(text)); len(bytes.Trim(text, ",\n")) > 0 {
			visible, _ := book.GetSheetVisible(name) // the name is the library's own
			sheets = append(sheets, sheet{name, !visible, text})
		}
	}
	if sheets == nil {
		return nil, errors.New("the workbook is empty")
	}
	return sheets, nil
}

// checkArchive goes by the sizes that the archive states, which archive/zip holds it to.
func checkArchive(file []byte) error {
	archive, err := zip.NewReader(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		return errDamagedWorkbook
	}
	var size int64
	for _, part := range archive.File {
		size += int64(min(part.UncompressedSize64, maxDocumentBytes+1))
	}
	switch {
	case !slices.ContainsFunc(archive.File, func(part *zip.File) bool { return strings.HasSuffix(strings.ToLower(part.Name), "workbook.xml") }):
		return errors.New("this is a zip archive, but no .xlsx workbook: unpack it, or save the sheet as .xlsx or CSV")
	case swells(int64(len(file)), size):
		return errSwells
	case size > maxDocumentBytes:
		return errLargeDocument
	}
	return nil
}

var (
	// formatLiteral is a part of a number format that is shown as it is, or is a colour or a locale.
	formatLiteral = regexp.MustCompile(`"[^"]*"|\\.|[_*].|\[[^hms\]][^\]]*\]|(?i:general|AM/PM)`)
	literalMarks  = strings.NewReplacer(`"`, "", `\`, "")
	paddedNumber  = regexp.MustCompile(`^00+$`)
)

// plainFormat keeps what a number format says of a cell's meaning, and drops its
// rounding and its locale. It is empty for a plain number.
func plainFormat(id int, code string) string {
	const date, clock = "yyyy-mm-dd", "hh:mm:ss"
	code, _, _ = strings.Cut(code, ";")
	symbols := strings.ToLower(formatLiteral.ReplaceAllString(code, ""))
	dated := id >= 14 && id <= 17 || id == 22 || id >= 27 && id <= 31 || id == 36 || id >= 50 && id <= 58 || strings.ContainsAny(symbols, "yd")
	clocked := id >= 18 && id <= 21 || id >= 32 && id <= 35 || id >= 45 && id <= 47 || strings.ContainsAny(symbols, "hs")
	var words string
	for _, literal := range formatLiteral.FindAllString(code, -1) {
		if strings.IndexAny(literal, `"\`) == 0 {
			words += literalMarks.Replace(literal)
		}
	}
	switch words = strings.TrimSpace(words); {
	case dated: // a cell that is shown as a date can still hold a time of day
		return date + " " + clock
	case clocked:
		return clock
	case id == 9 || id == 10 || strings.Contains(symbols, "%"):
		return "0.0#########%"
	case isUnit(words):
		return `0.0###########" ` + words + `"`
	case paddedNumber.MatchString(code): // an object such as 007
		return code
	}
	return ""
}

// plainFormats has the library show every cell of the workbook, in memory, in its plain format.
func plainFormats(book *excelize.File) error {
	if book.Styles == nil || book.Styles.CellXfs == nil {
		return nil
	}
	codes, ids := map[int]string{}, map[string]int{"": -1} // the library leaves a cell with an unknown format alone
	if book.Styles.NumFmts != nil {
		for _, format := range book.Styles.NumFmts.NumFmt {
			codes[format.NumFmtID] = cmp.Or(format.FormatCode16, format.FormatCode)
		}
	}
	plain := make([]int, len(book.Styles.CellXfs.Xf))
	for i := range plain {
		id := *cmp.Or(book.Styles.CellXfs.Xf[i].NumFmtID, new(0))
		code := plainFormat(id, codes[id])
		if _, known := ids[code]; !known {
			style, err := book.NewStyle(&excelize.Style{CustomNumFmt: &code})
			if err != nil {
				return err
			}
			ids[code] = *book.Styles.CellXfs.Xf[style].NumFmtID
		}
		plain[i] = ids[code]
	}
	for i := range plain {
		book.Styles.CellXfs.Xf[i].NumFmtID = &plain[i]
	}
	return nil
}

func sheetText(book *excelize.File, name string, allowance int64) ([]byte, error) {
	rows, err := book.Rows(name)
	if err != nil {
		return nil, errDamagedWorkbook
	}
	var top [][]string
	var text bytes.Buffer
	writer, oneLine := csv.NewWriter(&text), strings.NewReplacer("\r", " ", "\n", " ")
	// A row of units above the header is known by being as wide.
	writeTop := func() {
		width := 0
		for _, cells := range top {
			width = max(width, len(cells))
		}
		for _, cells := range top {
			_ = writer.Write(padded(cells, width)) // a buffer cannot fail
		}
		top = nil
	}
	for line := 1; rows.Next(); line++ {
		cells, err := rows.Columns()
		switch {
		case err != nil:
			return nil, errDamagedWorkbook
		case len(cells) > maxFields:
			return nil, fmt.Errorf("in row %d of the sheet %q, %w", line, name, errManyFields)
		case int64(text.Len()) > allowance:
			return nil, errSwells
		}
		for i, cell := range cells {
			cells[i] = oneLine.Replace(cell[:min(len(cell), maxCellBytes)])
		}
		if top = append(top, cells); line >= headerSearchLines {
			writeTop()
		}
	}
	writeTop()
	writer.Flush()
	if rows.Close() != nil {
		return nil, errDamagedWorkbook
	}
	return text.Bytes(), nil
}
