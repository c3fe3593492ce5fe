version: v2
modules:
  - path: proto
  # The stored format. It is private, so only its encoding is held to anything.
  - path: service/internal/record
    lint:
      use: [BASIC]
      except: [PACKAGE_DIRECTORY_MATCH]
    breaking:
      use: [WIRE]
lint:
  use: [STANDARD, COMMENTS]
breaking:
  use: [FILE]
