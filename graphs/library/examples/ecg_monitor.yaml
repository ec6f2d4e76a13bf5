about: Monitor an ECG, with alarms for pauses and for tachycardia, and a beat count each minute.
# some_live_source | avrflow run ecg_monitor - --rate 250 --json

inputs:
  signal: {channels: 1}
params:
  pause: {type: duration, default: 3s, about: The time without a beat that raises an alarm.}
  max_rate: {type: number, default: 120, about: Beats per minute above this raise an alarm.}

nodes:
  beats: {use: ecg, in: signal}
  pause: {use: event_timeout, in: beats, after: $pause}
  rate: {use: interval, in: beats, smooth: 5}
  tachycardia: {use: filter_events, in: rate, field: per_minute, above: $max_rate}
  minutes: {use: count_events, in: beats, every: 60s}

outputs: [pause, tachycardia, minutes]
