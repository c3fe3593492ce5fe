# Settings for `berth serve --config`. Any of its flags may be here, named without the dashes.
listen: 127.0.0.1:7420
http-listen: 127.0.0.1:7421
http-hosts: [berth.example.com, scheduler.example.com]
data-dir: berth-data
log-format: json
pprof: true
trace-ratio: 0.01
