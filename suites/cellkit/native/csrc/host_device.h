// Shared by the plug-in's runtime and its kernels.
#pragma once

// Runs all that waits on any stream. Kernels and copies run at once, so they call this first.
void FinishQueuedWork();
