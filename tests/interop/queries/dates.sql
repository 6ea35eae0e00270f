year(d), quarter(d), month(d), day(d), dayofweek(d), weekday(d), dayofyear(d), weekofyear(d), hour(ts), minute(ts), second(ts), dayname(d), monthname(d), year(ts) FROM p ORDER BY id
year('2024-03-04'), hour('2024-03-04 05:06:07'), dayofmonth(TIMESTAMP_NTZ '2024-03-04 05:06:07'), hour(DATE '2024-03-04'), month(NULL)
extract(YEAR FROM ts), extract(DOW FROM d), extract(SECOND FROM ts), extract(WEEK FROM d), date_part('doy', d), extract(YEAROFWEEK FROM d), date_part('HOUR', ts) FROM p ORDER BY id
date_add(d, 1), date_sub(d, 31), d + 1, 1 + d, d - 1, add_months(d, 1), add_months(d, -12), last_day(d), next_day(d, 'Tu'), datediff(d, '2024-01-01'), date_add(ts, id), unix_date(d) FROM p ORDER BY id
trunc(d, 'MM'), trunc(d, 'year'), trunc(d, 'week'), trunc(d, 'quarter'), trunc(d, 'day'), date_trunc('hour', ts), date_trunc('DAY', ts), date_trunc('month', d), date_trunc('second', ts), date_trunc('nope', ts) FROM p ORDER BY id
d + INTERVAL 1 DAY, d - INTERVAL 1 MONTH, d + INTERVAL 1 HOUR, ts + INTERVAL '1' YEAR, ts - INTERVAL 90 MINUTES, ts + INTERVAL '1 day 2 hours', INTERVAL 2 WEEKS + d, ts + id * INTERVAL 1 HOUR, d + INTERVAL -1 DAY FROM p ORDER BY id
string(d - DATE '2024-01-01'), string(ts - TIMESTAMP '2024-01-01 00:00:00'), int(d - DATE '2024-01-01'), extract(DAY FROM ts - d), extract(HOUR FROM ts - d), ts - d > INTERVAL 1 HOUR, d - DATE '2024-01-01' > INTERVAL 40 DAYS FROM p ORDER BY id
'2024-01-01' + INTERVAL 1 DAY, TIMESTAMP_NTZ '2024-01-31 10:00:00' + INTERVAL 1 MONTH, TIMESTAMP '2024-01-01 00:00:00' + INTERVAL 1 HOUR / 4, DATE '2024-01-01' + (INTERVAL 1 DAY + INTERVAL 2 DAYS)
months_between(DATE '2024-03-31', DATE '2024-02-29'), months_between('2024-03-15 12:00:00', '2024-01-01'), months_between(DATE '2024-01-01', DATE '2024-03-15', false)
timestampadd(HOUR, 5, ts), timestampadd(MONTH, 1, ts), dateadd(DAY, 1, d), timestampdiff(DAY, ts, TIMESTAMP '2024-03-31 12:00:00'), timestampdiff(MONTH, ts, TIMESTAMP '2024-02-29 12:00:00'), datediff(YEAR, ts, d), timestampdiff(SECOND, d, ts) FROM p ORDER BY id
date_format(ts, 'yyyy-MM-dd HH:mm:ss.SSS'), date_format(ts, "yy/M/d h:m:s a 'at' EEE, EEEE"), date_format(d, 'MMM MMMM D Q'), date_format(ts, 'yyyyMMdd\'T\'kkKK XXX Z x'), date_format(ts, 'SSSSSS[ y]') FROM p ORDER BY id
to_date('2024-03-05'), to_date('20240305', 'yyyyMMdd'), to_date('5/3/24', 'd/M/yy'), to_date('05 mar 2024', 'dd MMM yyyy'), to_date('2024-03', 'yyyy-MM'), to_date('2024-065', 'yyyy-DDD'), to_date(20240305, 'yyyyMMdd'), to_date(TIMESTAMP '2024-03-05 10:00:00')
to_timestamp('2024-03-05 17:50'), to_timestamp('2024-03-05T17:50:01.25-03:00', "yyyy-MM-dd'T'HH:mm:ss.SSSXXX"), to_timestamp('3/5/2024 5:50 PM', 'M/d/yyyy h:mm a'), to_timestamp('20240305175001', 'yyyyMMddHHmmss'), to_timestamp(1700000000), to_timestamp('12:30 am', 'hh:mm a')
to_timestamp('2024-03-05', 'yyyy-MM-dd[ HH:mm]'), to_timestamp('2024-03-05 01:02 +0100', 'yyyy-MM-dd HH:mm Z'), to_timestamp_ntz('2024-03-05 01:02:03'), to_timestamp_ntz('05.03.2024', 'dd.MM.yyyy'), try_to_timestamp('x'), try_to_timestamp('x', 'yyyy'), try_to_date('2024-02-30')
unix_timestamp('2024-03-05 17:50:00'), unix_timestamp('2024/03', 'yyyy/MM'), unix_timestamp(ts), to_unix_timestamp(d), from_unixtime(1700000000), from_unixtime(id, 'HH:mm:ss'), unix_millis(ts), unix_micros(ts), unix_seconds(ts) FROM p ORDER BY id
timestamp_seconds(1), timestamp_seconds(1.5), timestamp_millis(1500), timestamp_micros(-1), date_from_unix_date(1), make_date(2024, 2, 29), make_timestamp(2024, 1, 2, 3, 4, 5.5), make_timestamp(2024, 1, 2, 3, 4, 60, 'Asia/Tokyo')
from_utc_timestamp('2024-07-01 12:00:00', 'America/New_York'), to_utc_timestamp(ts, 'Asia/Kolkata'), from_utc_timestamp(ts, '+01:00'), convert_timezone('UTC', 'Europe/Paris', TIMESTAMP_NTZ '2024-07-01 00:00:00') FROM p ORDER BY id
current_date() > DATE '2024-01-01', current_date = date(now()), current_timestamp >= now(), typeof(current_timestamp()), current_timezone(), typeof(localtimestamp())
! to_date('2024-02-30')
! to_date('5/3/2024', 'dd/MM/yyyy')
! to_timestamp('2024-03-05 junk', 'yyyy-MM-dd')
! date_format(now(), 'YYYY-ww')
! make_date(2023, 2, 29)
! next_day(DATE '2024-01-01', 'xx')
! from_utc_timestamp(now(), 'Nowhere/Land')
! DATE '2024-01-01' + 1.5
! year(5)
