void THTensor_(set)(THTensor *self, THTensor *src)
{
    th_raise_if(set(SELF, PLAIN(src)));
}

THTensor *THTensor_(newWithTensor)(THTensor *self)
{
    NEW(set, PLAIN(self));
}

void THTensor_(narrow)(THTensor *self, THTensor *src, int dim, long start, long size)
{
    th_raise_if(narrow(SELF, PLAIN(src), dim, start, size));
}

THTensor *THTensor_(newNarrow)(THTensor *self, int dim, long start, long size)
{
    NEW(narrow, PLAIN(self), dim, start, size);
}

void THTensor_(select)(THTensor *self, THTensor *src, int dim, long index)
{
    th_raise_if(select_slice(SELF, PLAIN(src), dim, index));
}

THTensor *THTensor_(newSelect)(THTensor *self, int dim, long index)
{
    NEW(select_slice, PLAIN(self), dim, index);
}

void THTensor_(transpose)(THTensor *self, THTensor *src, int dim_a, int dim_b)
{
    th_raise_if(transpose(SELF, PLAIN(src), dim_a, dim_b));
}

THTensor *THTensor_(newTranspose)(THTensor *self, int dim_a, int dim_b)
{
    NEW(transpose, PLAIN(self), dim_a, dim_b);
}

void THTensor_(unfold)(THTensor *self, THTensor *src, int dim, long size, long step)
{
    th_raise_if(unfold(SELF, PLAIN(src), dim, size, step));
}

THTensor *THTensor_(newUnfold)(THTensor *self, int dim, long size, long step)
{
    NEW(unfold, PLAIN(self), dim, size, step);
}

void THTensor_(squeeze)(THTensor *self, THTensor *src)
{
    th_raise_if(squeeze(SELF, PLAIN(src)));
}

void THTensor_(squeeze1d)(THTensor *self, THTensor *src, int dim)
{
    th_raise_if(squeeze_dim(SELF, PLAIN(src), dim));
}

void THTensor_(unsqueeze1d)(THTensor *self, THTensor *src, int dim)
{
    th_raise_if(unsqueeze(SELF, PLAIN(src), dim));
}

void THTensor_(expand)(THTensor *out, THTensor *self, THLongStorage *size)
{
    th_raise_if(expand(&REF(out), PLAIN(self), size));
}

THTensor *THTensor_(newExpand)(THTensor *self, THLongStorage *size)
{
    NEW(expand, PLAIN(self), size);
}

void THTensor_(expandNd)(THTensor **outs, THTensor **inputs, int count)
{
    th_raise_if(expand_all(DTYPE, (th_tensor **)outs, (th_tensor **)inputs, count));
}

THTensor *THTensor_(newView)(THTensor *self, THLongStorage *size)
{
    NEW(view_as, PLAIN(self), size);
}
