-- Each layer's calls, host time and GPU time, from the raw events of a Parquet export. For DuckDB and Spark.
-- Filter the first two parts to look at some ranks or steps.
WITH ranges AS (
  SELECT * FROM range_events
), work AS (
  SELECT * FROM gpu_events WHERE device IS NOT NULL
),
-- Exports that share a folder each have the tree. A layer with no calls only gathers a stack of blocks.
tree AS (
  SELECT path, min(parent) AS parent, bool_and(calls IS NULL) AS gathers,
         bool_or(source = 'inferred' AND calls IS NOT NULL) AS inferred
  FROM layers GROUP BY path
), own AS (
  SELECT layer AS path, count(*) AS calls, count(CASE WHEN partial THEN 1 END) AS partial_calls,
         sum(total_ns) AS total_ns, sum(self_ns) AS self_ns
  FROM ranges GROUP BY layer
), gathered AS (
  SELECT parent AS path, sum(total_ns) AS total_ns FROM tree JOIN own USING (path) GROUP BY parent
), times AS (
  SELECT path, parent, gathers, inferred, calls, partial_calls, self_ns,
         CASE WHEN gathers THEN gathered.total_ns WHEN calls IS NULL THEN 0 ELSE own.total_ns END AS total_ns
  FROM tree LEFT JOIN own USING (path) LEFT JOIN gathered USING (path)
), children AS (
  SELECT parent AS path, sum(total_ns) AS inside_ns, bool_or(inferred) AS has_inferred FROM times GROUP BY parent
),
-- Work counts for its layer and all above. What a process ran at the same time counts once in gpu_ns.
spans AS (
  SELECT ancestor AS path, kind, start_ns, duration_ns,
         max(start_ns + duration_ns) OVER (PARTITION BY ancestor, host, process, rank ORDER BY start_ns, duration_ns
                                           ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS covered_ns
  FROM work JOIN (SELECT DISTINCT layer, ancestor FROM layer_ancestors) above USING (layer)
), gpu AS (
  SELECT path, count(CASE WHEN kind = 'kernel' THEN 1 END) AS kernels,
         sum(CASE WHEN kind = 'kernel' THEN coalesce(duration_ns, 0) ELSE 0 END) AS kernel_ns,
         sum(CASE WHEN kind = 'copy' THEN coalesce(duration_ns, 0) ELSE 0 END) AS copy_ns,
         sum(greatest(start_ns + duration_ns - greatest(start_ns, covered_ns), 0)) AS gpu_ns
  FROM spans GROUP BY path
)
SELECT path, calls AS host_calls, partial_calls, total_ns,
       CASE WHEN total_ns IS NULL THEN NULL
            WHEN inferred OR has_inferred THEN greatest(total_ns - coalesce(inside_ns, 0), 0)
            ELSE coalesce(self_ns, 0) END AS self_ns,
       kernels, kernel_ns, copy_ns, gpu_ns
FROM times LEFT JOIN children USING (path) LEFT JOIN gpu USING (path)
ORDER BY path
