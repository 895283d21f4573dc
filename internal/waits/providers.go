package waits

import "github.com/chokepoint/chokepoint/internal/result"

// These come from each provider's documentation or source; none was run. A wait
// for room in the log is internal, like LWLock:WALInsert: it comes before the
// commit, and neither a quicker commit nor fewer reads would shorten it.
// No event of their own was found for RDS, Cloud SQL, Azure or Supabase.

// A reader that forwards writes waits for another server, in IPC:AuroraWriteForward…,
// which is left unknown.
var aurora = []group{
	{result.PartCommit, "IO", "XactSync"},
	{result.PartIO, "IO", "AuroraOptimizedReadsCacheRead"},
	{result.PartInternal, "IO", "AuroraStorageLogAllocate"},
	{result.PartInternal, "LSN", "LsnAllocate"},
	{result.PartInternal, "IPC", "DamRecordTxAck ClogGroupUpdate"},
}

// A commit waits for the safekeepers in IPC:SyncRep. Backpressure is a sleep
// with no event. Before PostgreSQL 17, a page server's read is Extension:Extension,
// as any extension's wait is.
var neon = []group{
	{result.PartIO, "Extension", `
		Neon/PS_ReadIO Neon/PS_SendIO Neon/PS_Starting Neon/PS_Configuring Neon/WAL_Download
		Neon/FileCache_Read Neon/FileCache_Write Neon/FileCache_Truncate Neon/FileCache_CvWait`},
	{result.PartInternal, "Extension", "Neon/FileCache_Maintenance"},
}

var alloyDB = []group{
	{result.PartCommit, "IO", "CommitWaitFlush WalBatchWrite StorageAdvanceFlushPosition AioWaitSegmentSwitch"},
	{result.PartIO, "IO", `
		UltraFastCachePRead UltraFastCachePWrite StorageDataFilePrefetch StorageInProgressDataFileRead
		StorageDataFileReadUncached StorageQueryRelations StorageLocalFileInit StorageReadDir
		WalFlushDueToBufferReplacement WalFlushOnBufEvictUnderExtend WalFlushDueToSLRUPageReplacement`},
	{result.PartInternal, "IO", `
		XlogAdvanceWALBuffer StorageAwaitMayWrite StorageWaitWalBufferSpace StorageWaitWalLogParsing
		VacuumDelayRead VacuumDelayWrite WalFlushWhileTruncatingCLOG WalFlushWhileTruncatingMultiXactData
		WalFlushByDDL WalFlushDuringCheckPoint WalFlushBySmgrOperations WalFlushWhileReservingReplicationSlot
		WalFlushWhileSwitchingWALSegment WalFlushByRelmapFile`},
	{result.PartCPU, "IPC", "ColumnarCacheInvalidatedBlockBuild ColumnarCacheInvalidatedBlockCopy ColumnarCacheBloomFilterConsolidate"},
	{result.PartInternal, "IPC", "AdaptiveVacuumFreezeXid"},
	{result.PartInternal, "Timeout", "AdaptiveVacuumNewXidDelay"},
}
