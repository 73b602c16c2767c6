void THTensor_(set)(THTensor *self, THTensor *src)
{
    th_raise_if(legacy_set(SELF, PLAIN(src)));
}

THTensor *THTensor_(newWithTensor)(THTensor *self)
{
    NEW(legacy_set, PLAIN(self));
}

void THTensor_(narrow)(THTensor *self, THTensor *src, int dim, long start, long size)
{
    th_raise_if(legacy_narrow(SELF, PLAIN(src), dim, start, size));
}

THTensor *THTensor_(newNarrow)(THTensor *self, int dim, long start, long size)
{
    NEW(legacy_narrow, PLAIN(self), dim, start, size);
}

void THTensor_(select)(THTensor *self, THTensor *src, int dim, long index)
{
    th_raise_if(legacy_select(SELF, PLAIN(src), dim, index));
}

THTensor *THTensor_(newSelect)(THTensor *self, int dim, long index)
{
    NEW(legacy_select, PLAIN(self), dim, index);
}

void THTensor_(transpose)(THTensor *self, THTensor *src, int dim_a, int dim_b)
{
    th_raise_if(legacy_transpose(SELF, PLAIN(src), dim_a, dim_b));
}

THTensor *THTensor_(newTranspose)(THTensor *self, int dim_a, int dim_b)
{
    NEW(legacy_transpose, PLAIN(self), dim_a, dim_b);
}

void THTensor_(unfold)(THTensor *self, THTensor *src, int dim, long size, long step)
{
    th_raise_if(legacy_unfold(SELF, PLAIN(src), dim, size, step));
}

THTensor *THTensor_(newUnfold)(THTensor *self, int dim, long size, long step)
{
    NEW(legacy_unfold, PLAIN(self), dim, size, step);
}

void THTensor_(squeeze)(THTensor *self, THTensor *src)
{
    th_raise_if(legacy_squeeze(SELF, PLAIN(src)));
}

void THTensor_(squeeze1d)(THTensor *self, THTensor *src, int dim)
{
    th_raise_if(legacy_squeeze_dim(SELF, PLAIN(src), dim));
}

void THTensor_(unsqueeze1d)(THTensor *self, THTensor *src, int dim)
{
    th_raise_if(legacy_unsqueeze(SELF, PLAIN(src), dim));
}

void THTensor_(expand)(THTensor *out, THTensor *self, THLongStorage *size)
{
    th_raise_if(legacy_expand(&REF(out), PLAIN(self), size));
}

THTensor *THTensor_(newExpand)(THTensor *self, THLongStorage *size)
{
    NEW(legacy_expand, PLAIN(self), size);
}

void THTensor_(expandNd)(THTensor **outs, THTensor **inputs, int count)
{
    th_raise_if(legacy_expand_all(DTYPE, (th_tensor **)outs, (th_tensor **)inputs, count));
}

THTensor *THTensor_(newView)(THTensor *self, THLongStorage *size)
{
    NEW(legacy_view, PLAIN(self), size);
}
