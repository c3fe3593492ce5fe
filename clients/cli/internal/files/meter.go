package files

// meterSteps is how often, at most, progress is reported for one file.
const meterSteps = 100

// A meter turns progress within each file into bytes of the whole.
type meter struct {
	report       func(done, total int64)
	total        int64
	before, size int64 // of the earlier files, and of the present one
	step         int
}

func newMeter(sources []source, report func(done, total int64)) *meter {
	m := &meter{report: report}
	for _, s := range sources {
		m.total += s.size
	}
	return m
}

func (m *meter) begin(s source, textLength int) {
	m.before, m.size, m.step = m.before+m.size, s.size, 0
	if s.size == 0 { // a pipe
		m.size = int64(textLength)
		m.total += m.size
	}
}

func (m *meter) advance(share float64) {
	if step := int(share * meterSteps); step > m.step && m.report != nil {
		m.step = step
		m.report(m.before+m.size*int64(step)/meterSteps, m.total)
	}
}
