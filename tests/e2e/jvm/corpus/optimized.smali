# Entries of the corpus in shapes that D8, R8 and Kotlin's compiler make, but dx does not.

# One new-instance for two constructors.
.class public LOriginal_shared;
.super LKit;
.method public static run(I)I
  .registers 4
  new-instance v0, LKit$Cell;
  const/4 v1, 0
  const/4 v2, 2
  if-le p0, v2, :small
  const/4 v2, 1
  invoke-direct {v0, v2, v1}, LKit$Cell;-><init>(ILKit$Cell;)V
  goto :made
  :small
  invoke-static {p0}, LKit;->note(I)I
  move-result v2
  invoke-direct {v0, v2, v1}, LKit$Cell;-><init>(ILKit$Cell;)V
  :made
  iget v0, v0, LKit$Cell;->value:I
  return v0
.end method

# A second way into a loop.
.class public LOriginal_resumed;
.super LKit;
.method public static run(I)I
  .registers 3
  const/4 v0, 0
  const/4 v1, 3
  if-le p0, v1, :round
  move v0, p0
  goto :step
  :round
  invoke-static {v0}, LKit;->note(I)I
  :step
  add-int/lit8 v0, v0, 1
  const/4 v1, 6
  if-lt v0, v1, :round
  return v0
.end method

# The unlocking is not protected.
.class public LOriginal_locked;
.super LKit;
.method public static run(I)I
  .registers 3
  sget-object v0, LKit;->LOG:Ljava/lang/StringBuilder;
  monitor-enter v0
  :start
  invoke-static {v0}, LKit;->held(Ljava/lang/Object;)V
  sget v1, LKit;->counter:I
  add-int/2addr v1, p0
  sput v1, LKit;->counter:I
  :end
  .catchall {:start .. :end} :thrown
  monitor-exit v0
  invoke-static {v0}, LKit;->held(Ljava/lang/Object;)V
  return v1
  :thrown
  move-exception v1
  monitor-exit v0
  throw v1
.end method

# Each piece of a `try` has its own start of the handler, and only one can throw what that catches.
.class public LOriginal_goesOn;
.super LKit;
.method public static run(I)I
  .registers 2
  :first
  invoke-static {p0}, Ljava/lang/Math;->abs(I)I
  :second
  invoke-static {p0}, LKit;->risky(I)I
  move-result v0
  :end
  .catch Ljava/io/IOException; {:first .. :second} :one
  .catch Ljava/io/IOException; {:second .. :end} :two
  :done
  invoke-static {v0}, LKit;->note(I)I
  return v0
  :one
  move-exception v0
  goto :handler
  :two
  move-exception v0
  :handler
  invoke-virtual {v0}, Ljava/io/IOException;->getMessage()Ljava/lang/String;
  move-result-object v0
  invoke-virtual {v0}, Ljava/lang/String;->length()I
  move-result v0
  goto :done
.end method

# Each class of one `catch` has its own start of the handler.
.class public LOriginal_multiCatch;
.super LKit;
.method public static run(I)Ljava/lang/String;
  .registers 2
  :start
  invoke-static {p0}, LKit;->risky(I)I
  move-result v0
  :end
  .catch Ljava/io/IOException; {:start .. :end} :one
  .catch Ljava/lang/IllegalStateException; {:start .. :end} :two
  invoke-static {v0}, Ljava/lang/String;->valueOf(I)Ljava/lang/String;
  move-result-object v0
  return-object v0
  :one
  move-exception v0
  goto :handler
  :two
  move-exception v0
  :handler
  invoke-virtual {v0}, Ljava/lang/Exception;->getMessage()Ljava/lang/String;
  move-result-object v0
  return-object v0
.end method
