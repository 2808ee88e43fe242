version: "2"
linters:
  default: standard
  enable: [copyloopvar, errorlint, gocritic, misspell, nilerr, nolintlint, revive, unconvert, unparam, usetesting]
  settings:
    misspell:
      locale: UK
      mode: restricted
      ignore-rules: [factorize] # a method of gonum
    errcheck:
      # Nothing can be done, or is lost, when one of these fails on the way out.
      exclude-functions:
        - (*os.File).Close
        - (*io.PipeWriter).Close
        - (io.Closer).Close
        - (net.Conn).Close
        - (net.Listener).Close
        - os.Remove
        - os.RemoveAll
        - (*github.com/soothsum/soothsum/internal/state.Store).Close
        - (*github.com/soothsum/soothsum/bootstrap.Node).Close
        - (*github.com/soothsum/soothsum/internal/server.Server).Close
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
