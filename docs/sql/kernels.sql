-- Each kernel and launch shape, from the raw events of a Parquet export. For DuckDB and Spark.
SELECT name, grid, block, shared_bytes,
       count(CASE WHEN NOT failed THEN 1 END) AS calls,
       count(CASE WHEN NOT failed AND duration_ns IS NULL THEN 1 END) AS untimed_calls,
       sum(duration_ns) AS total_ns, min(duration_ns) AS min_ns, max(duration_ns) AS max_ns,
       sum(launch_ns) AS launch_ns,
       sum(duration_ns) / nullif(sum(sum(duration_ns)) OVER (), 0) AS share
FROM gpu_events
WHERE kind = 'kernel'
GROUP BY name, grid, block, shared_bytes
ORDER BY total_ns DESC NULLS LAST, calls DESC
