package cells

import "errors"

// readWorkbook is left out of the web page, since its library is too large to download.
func readWorkbook(string, []byte) ([]Table, error) {
	return nil, errors.New("this page cannot read an Excel workbook. Save the sheet as CSV, and pick that")
}
