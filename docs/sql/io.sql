-- Each file's calls, bytes and time, from the raw events of a Parquet export. For DuckDB and Spark.
WITH accesses AS (
  SELECT *, CASE WHEN action = 'flush' THEN 'write' ELSE action END AS way,
         -- What stdio moved with no time, it moved by calls that were not seen.
         action <> 'flush' AND NOT (stdio AND duration_ns IS NULL) AS is_call
  FROM file_events
), spans AS (
  -- Calls that a process has in progress together count once in busy_ns.
  SELECT *, greatest(start_ns + duration_ns - greatest(start_ns, max(start_ns + duration_ns) OVER (
              PARTITION BY path, way, host, process, rank ORDER BY start_ns, duration_ns
              ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)), 0) AS busy_ns
  FROM accesses
), sums AS (
  SELECT path,
         count(CASE WHEN way = 'open' AND NOT failed THEN 1 END) AS opens,
         count(CASE WHEN failed THEN 1 END) AS errors,
         count(CASE WHEN way = 'read' AND is_call THEN 1 END) AS read_calls,
         sum(CASE WHEN way = 'read' THEN bytes ELSE 0 END) AS read_bytes,
         sum(CASE WHEN way = 'read' AND duration_ns IS NOT NULL THEN bytes ELSE 0 END) AS timed_read_bytes,
         sum(CASE WHEN way = 'read' THEN busy_ns ELSE 0 END) AS read_ns,
         count(CASE WHEN way = 'write' AND is_call THEN 1 END) AS write_calls,
         sum(CASE WHEN way = 'write' THEN bytes ELSE 0 END) AS write_bytes,
         sum(CASE WHEN way = 'write' AND duration_ns IS NOT NULL THEN bytes ELSE 0 END) AS timed_write_bytes,
         sum(CASE WHEN way = 'write' THEN busy_ns ELSE 0 END) AS write_ns,
         count(CASE WHEN way = 'sync' THEN 1 END) AS syncs,
         sum(CASE WHEN way = 'map' THEN bytes ELSE 0 END) AS mapped_bytes
  FROM spans GROUP BY path
)
-- Calls and times are unknown, not zero, where bytes moved without them.
SELECT path, opens, errors,
       CASE WHEN read_calls > 0 OR read_bytes = 0 THEN read_calls END AS read_calls, read_bytes,
       CASE WHEN timed_read_bytes > 0 OR read_bytes = 0 THEN read_ns END AS read_ns,
       CASE WHEN write_calls > 0 OR write_bytes = 0 THEN write_calls END AS write_calls, write_bytes,
       CASE WHEN timed_write_bytes > 0 OR write_bytes = 0 THEN write_ns END AS write_ns,
       syncs, mapped_bytes
FROM sums
ORDER BY read_bytes + write_bytes + mapped_bytes DESC
