// Package reader turns a log or a live feed of NMEA 0183 into records on Kafka.
//
//	log, err := reader.OpenLog("sail.log", time.Time{})
//	...
//	var counts reader.Counts
//	err = app.RunContext(ctx, reader.Module(log, &counts))
//
// It owns what one sentence cannot say: a reading's time and number, and the
// boat's speed at the moment of a wind reading. It imports packages boat and
// nmea, and Headwater's public ones.
package reader
