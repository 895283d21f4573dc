package waits

import "github.com/chokepoint/chokepoint/internal/result"

// postgres has the events of PostgreSQL 14 to 18 that their type does not settle.
//
// A wait for another server (IPC:AppendReady, and the Extension events of
// postgres_fdw and dblink) is left unknown: its cause is not on this one.
var postgres = []group{
	{result.PartRowLock, "Lock", "tuple transactionid spectoken"},
	{result.PartTableLock, "Lock", "relation"},
	{result.PartInternal, "Lock", "extend page frozenid"},

	{result.PartCommit, "IO", "WalSync WalWrite WalInitSync WalInitWrite"},
	{result.PartCommit, "LWLock", "WALWrite SyncRep"},
	{result.PartCommit, "IPC", "SyncRep"},
	{result.PartCommit, "Timeout", "CommitDelay"},

	{result.PartSleep, "Timeout", "PgSleep"},

	// One process of a parallel query waits for others, which run.
	{result.PartCPU, "IPC", `
		BgworkerShutdown BgworkerStartup BtreePage ExecuteGather HashBatchAllocate HashBatchElect HashBatchLoad
		HashBuildAllocate HashBuildElect HashBuildHashInner HashBuildHashOuter HashGrowBatchesAllocate
		HashGrowBatchesDecide HashGrowBatchesElect HashGrowBatchesFinish HashGrowBatchesReallocate
		HashGrowBatchesRepartition HashGrowBucketsAllocate HashGrowBucketsElect HashGrowBucketsReallocate
		HashGrowBucketsReinsert MessageQueueInternal MessageQueuePutMessage MessageQueueReceive MessageQueueSend
		ParallelBitmapScan ParallelCreateIndexScan ParallelFinish`},

	// Another process is reading the page, or completing the read.
	{result.PartIO, "IPC", "BufferIo"},
	{result.PartIO, "LWLock", "BufferIO AioUringCompletion"},
	{result.PartIO, "IO", `
		AioIoCompletion AioIoUringExecution AioIoUringSubmit BasebackupRead BasebackupSync BasebackupWrite BuffileRead
		BuffileTruncate BuffileWrite ControlFileRead ControlFileSync ControlFileSyncUpdate ControlFileWrite
		ControlFileWriteUpdate CopyFileCopy CopyFileRead CopyFileWrite DataFileExtend DataFileFlush
		DataFileImmediateSync DataFilePrefetch DataFileRead DataFileSync DataFileTruncate DataFileWrite DsmAllocate
		DsmFillZeroWrite LockFileAddtodatadirRead LockFileAddtodatadirSync LockFileAddtodatadirWrite LockFileCreateRead
		LockFileCreateSync LockFileCreateWrite LockFileRecheckdatadirRead LogicalChangesRead LogicalChangesWrite
		LogicalRewriteCheckpointSync LogicalRewriteMappingSync LogicalRewriteMappingWrite LogicalRewriteSync
		LogicalRewriteTruncate LogicalRewriteWrite LogicalSubxactRead LogicalSubxactWrite RelationMapRead
		RelationMapReplace RelationMapSync RelationMapWrite ReorderBufferRead ReorderBufferWrite
		ReorderLogicalMappingRead ReplicationSlotRead ReplicationSlotRestoreSync ReplicationSlotSync
		ReplicationSlotWrite SlruFlushSync SlruRead SlruSync SlruWrite SnapbuildRead SnapbuildSync SnapbuildWrite
		TimelineHistoryFileSync TimelineHistoryFileWrite TimelineHistoryRead TimelineHistorySync TimelineHistoryWrite
		TwophaseFileRead TwophaseFileSync TwophaseFileWrite VersionFileSync VersionFileWrite WalBootstrapSync
		WalBootstrapWrite WalCopyRead WalCopySync WalCopyWrite WalRead WalSummaryRead WalSummaryWrite
		WalSyncMethodAssign WalsenderTimelineHistoryRead`},

	{result.PartInternal, "IPC", `
		ArchiveCleanupCommand ArchiveCommand BackendTermination BackupWaitWalArchive CheckpointDelayComplete
		CheckpointDelayStart CheckpointDone CheckpointStart LogicalApplySendData LogicalParallelApplyStateChange
		LogicalSyncData LogicalSyncStateChange MultixactCreation ProcSignalBarrier ProcarrayGroupUpdate Promote
		RecoveryConflictSnapshot RecoveryConflictTablespace RecoveryEndCommand RecoveryPause ReplicationOriginDrop
		ReplicationSlotDrop RestoreCommand SafeSnapshot WalReceiverExit WalReceiverUpstreamCatchup WalReceiverWaitStart
		WalSummaryReady XactGroupUpdate`},
	{result.PartInternal, "Timeout", `
		BaseBackupThrottle CheckpointWriteDelay RecoveryApplyDelay RecoveryRetrieveRetryInterval RegisterSyncRequest
		SpinDelay VacuumDelay VacuumTruncate WalSummarizerError`},
}
